package engines

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
)

const (
	// fewInstances are always read one by one.
	fewInstances = 20
	// recordsPerRequest is how many listed records cost about as much as one more request.
	recordsPerRequest = 20
)

// OpenRecords reads what is open in some instances of a definition, where the engine can
// search by one instance or by a definition, but not by many instances.
type OpenRecords[T any] struct {
	// Count may stop counting at some high number.
	Count        func(context.Context) (int, error)
	OfDefinition func(ctx context.Context, limit int) ([]T, error)
	OfInstance   func(ctx context.Context, instance string) ([]T, error)
}

// Read costs no more than a request for each instance, however many others the definition
// has. It lists the definition if that is cheaper, and may then return others' records too.
func (o OpenRecords[T]) Read(ctx context.Context, instances []string) ([]T, error) {
	if limit := recordsPerRequest * len(instances); len(instances) > fewInstances {
		n, err := o.Count(ctx)
		if err != nil || n == 0 {
			return nil, err
		}
		if n < limit {
			if all, err := o.OfDefinition(ctx, limit); err != nil || len(all) < limit {
				return all, err
			}
		}
	}
	each := make([][]T, len(instances))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, instance := range instances {
		group.Go(func() (err error) {
			each[i], err = o.OfInstance(ctx, instance)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(each...), err
}

// Descendants returns up to limit instances that one has called, directly or not, each after its caller.
func Descendants(instance string, limit int, calledBy func(instance string) ([]string, error)) ([]string, error) {
	all := []string{instance}
	for i := 0; i < len(all) && len(all) <= limit; i++ {
		called, err := calledBy(all[i])
		if err != nil {
			return nil, err
		}
		all = append(all, called...)
	}
	return all[1:min(len(all), limit+1)], nil
}

// Unlimited is a limit that is never reached.
const Unlimited = 1 << 30

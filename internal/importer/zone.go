package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/potok/potok/internal/core"
)

// timeOf returns when an id was made, if it is a time-based UUID, and otherwise 0.
func timeOf(id string) core.Time {
	parsed, err := uuid.Parse(id)
	if err != nil || parsed.Version() != 1 {
		return 0
	}
	return core.At(time.Unix(parsed.Time().UnixTime()))
}

// chooseZone sets the zone in which Camunda's times are read: the given one, or else UTC. A wrong
// one would move every timer, so it is checked against moments that Camunda has stored both ways.
func (s *source) chooseZone(ctx context.Context, name string) error {
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return fmt.Errorf("--time-zone takes a name such as Europe/Berlin, not %q", name)
	}
	moments, empty, err := s.knownMoments(ctx)
	switch {
	case err != nil:
		return err
	case name != "": // the JVM may have had another zone long ago
		moments = moments[:min(len(moments), 1)]
	case len(moments) == 0 && !empty:
		return errors.New("the database does not show in which time zone Camunda wrote its times; " +
			"name that of its JVM, as in --time-zone UTC")
	}
	for _, m := range moments {
		if written := m.Format("-07:00"); written != m.In(zone).Format("-07:00") {
			return fmt.Errorf("on %s Camunda wrote its times at UTC%s, which is not the time zone %s; "+
				"name that of its JVM, as in --time-zone Europe/Berlin", m.Format(time.DateOnly), written, zone)
		}
	}
	s.zone = zone
	return nil
}

// knownMoments returns times in the offset at which Camunda wrote them, the latest first. They come from
// its metrics and from the ids of its deployments. If there are no deployments, the source is empty.
func (s *source) knownMoments(ctx context.Context) (moments []time.Time, empty bool, err error) {
	add := func(written, actual core.Time) {
		const step, slack = 15 * time.Minute, 3 * time.Minute
		apart := written.Time().Sub(actual.Time())
		if offset := apart.Round(step); actual != 0 && (apart-offset).Abs() < slack && offset.Abs() <= 14*time.Hour {
			moments = append(moments, actual.Time().In(time.FixedZone("", int(offset.Seconds()))))
		}
	}
	readings, err1 := read[meterReading](ctx, s, "WHERE MILLISECONDS_ > 0 ORDER BY MILLISECONDS_ DESC LIMIT 1")
	for _, r := range readings {
		add(r.Time, core.Time(r.Millis))
	}
	deployments, err2 := read[deployment](ctx, s, "ORDER BY DEPLOY_TIME_ DESC")
	for _, d := range deployments {
		add(d.Deployed, timeOf(d.ID))
	}
	return moments, len(deployments) == 0, cmp.Or(err1, err2)
}

// older orders ids by age, whichever of Camunda's generators made them.
func older(a, b string) int { return cmp.Or(cmp.Compare(age(a), age(b)), cmp.Compare(a, b)) }

func age(id string) int64 {
	id = id[strings.LastIndexByte(id, ':')+1:]
	if parsed, err := uuid.Parse(id); err == nil {
		return int64(parsed.Time())
	}
	n, _ := strconv.ParseInt(id, 10, 64) // any other id has no age
	return n
}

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

// chooseZone sets the zone in which Camunda's times are read: the given one, or else this machine's.
// A wrong one would move every timer, so it is checked against a moment that Camunda stored both ways.
func (s *source) chooseZone(ctx context.Context, name string) error {
	written, actual, err := s.knownMoment(ctx)
	if err != nil {
		return err
	}
	const step, slack = 15 * time.Minute, 3 * time.Minute
	apart := written.Time().Sub(actual.Time())
	offset := apart.Round(step)
	known := actual != 0 && (apart-offset).Abs() < slack && offset.Abs() <= 14*time.Hour
	zone := time.Local
	if name != "" {
		if zone, err = time.LoadLocation(name); err != nil {
			return fmt.Errorf("--time-zone takes a name such as Europe/Berlin: %w", err)
		}
	} else if !known && written != 0 {
		return errors.New("the database does not show in which time zone Camunda wrote its times; " +
			"name that of its JVM, as in --time-zone UTC")
	}
	if _, seconds := actual.Time().In(zone).Zone(); known && time.Duration(seconds)*time.Second != offset {
		return fmt.Errorf("on %s Camunda wrote its times at UTC%s, which is not the time zone %s; "+
			"name that of its JVM, as in --time-zone Europe/Berlin", actual.Time().Format(time.DateOnly),
			actual.Time().In(time.FixedZone("", int(offset.Seconds()))).Format("-07:00"), zone)
	}
	s.zone = zone
	return nil
}

// knownMoment returns a recent time as Camunda wrote it, read as UTC, and when that really was, or 0.
func (s *source) knownMoment(ctx context.Context) (written, actual core.Time, err error) {
	readings, err := read[meterReading](ctx, s, "WHERE MILLISECONDS_ > 0 ORDER BY MILLISECONDS_ DESC LIMIT 1")
	if err != nil {
		return 0, 0, err
	}
	if len(readings) > 0 {
		return readings[0].Time, core.Time(readings[0].Millis), nil
	}
	deployments, err := read[deployment](ctx, s, "ORDER BY DEPLOY_TIME_ DESC LIMIT 1")
	if len(deployments) == 0 {
		return 0, 0, err
	}
	return deployments[0].Deployed, timeOf(deployments[0].ID), nil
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

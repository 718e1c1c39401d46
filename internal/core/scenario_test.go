package core_test

import (
	"testing"

	"github.com/potok/potok/internal/scenario"
	"github.com/potok/potok/internal/scenario/scenariotest"
)

func TestScenarios(t *testing.T) {
	scenariotest.Run(t, func(*testing.T) scenario.Engine { return scenario.NewMemory() })
}

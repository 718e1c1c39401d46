package report

import (
	"fmt"
	"math"
	"strings"
)

// maxMailed is how many groups of each kind a mail lists.
const maxMailed = 20

// russian has the wordings of a summary, by their English.
var russian = map[string]string{
	"Period": "Период", "Opened": "Открыто", "Closed": "Закрыто", "Backlog": "Остаток", "Reopened": "Переоткрыто",
	"SLA attainment": "Соблюдение SLA", "First response": "Первый ответ", "Next response": "Следующий ответ",
	"Resolution": "Решение", "Rating": "Оценка", "Time to first response": "Время до первого ответа",
	"Time to resolution": "Время до решения", "%s%% (%d of %d)": "%s%% (%d из %d)",
	"median %s, 90%% within %s": "медиана %s, 90%% — за %s", "%d h %d min": "%d ч %d мин",
	"%s of 5 (ratings: %d)":            "%s из 5 (оценок: %d)",
	"opened %d, closed %d, backlog %d": "открыто %d, закрыто %d, остаток %d",
	"By type":                          "По типам", "By team": "По командам", "By agent": "По исполнителям",
	"By priority": "По приоритетам",
	"None":        "Не указано", "low": "низкий", "normal": "обычный", "high": "высокий", "urgent": "срочный",
	"Groups that are not listed: %d": "Не показано групп: %d",
}

// summary is a text in one language.
type summary struct {
	strings.Builder
	russian bool
}

func (s *summary) word(english string) string {
	if s.russian {
		return russian[english]
	}
	return english
}

func (s *summary) decimal(x *float64) string {
	if s.russian {
		return strings.Replace(decimal(x), ".", ",", 1)
	}
	return decimal(x)
}

func (s *summary) line(label string, value any) { fmt.Fprintf(s, "%s: %v\n", s.word(label), value) }

func (s *summary) attainment(label string, a Attainment) {
	if a.Percent != nil {
		s.line(label, fmt.Sprintf(s.word("%s%% (%d of %d)"), s.decimal(a.Percent), a.Met, a.Met+a.Missed))
	}
}

func (s *summary) times(label string, p *Percentiles) {
	length := func(seconds float64) string {
		minutes := int(math.Round(seconds / 60))
		return fmt.Sprintf(s.word("%d h %d min"), minutes/60, minutes%60)
	}
	if p != nil {
		s.line(label, fmt.Sprintf(s.word("median %s, 90%% within %s"), length(p.MedianSeconds), length(p.P90Seconds)))
	}
}

// Summary words a report for a mail, in Russian or else in English. Name gives a group's name for people.
func (r *Report) Summary(language string, name func(by, group string) string) string {
	s, f := &summary{russian: language == "ru"}, r.Total
	s.line("Period", fmt.Sprintf("%s – %s (%s)\n", r.From, r.To, r.Zone))
	s.line("Opened", f.Opened)
	s.line("Closed", f.Closed)
	s.line("Backlog", f.Backlog)
	s.line("Reopened", f.Reopened)
	s.attainment("SLA attainment", f.SLA)
	s.attainment("First response", f.FirstResponse)
	s.attainment("Next response", f.NextResponse)
	s.attainment("Resolution", f.Resolution)
	s.times("Time to first response", f.ResponseTime)
	s.times("Time to resolution", f.ResolutionTime)
	if f.Rated > 0 {
		s.line("Rating", fmt.Sprintf(s.word("%s of 5 (ratings: %d)"), s.decimal(f.MeanRating), f.Rated))
	}
	listed, left := map[string]int{}, 0
	for _, g := range r.Groups {
		if listed[g.By]++; listed[g.By] == 1 {
			fmt.Fprintf(s, "\n%s\n", s.word("By "+g.By))
		}
		if listed[g.By] > maxMailed {
			left++
			continue
		}
		label := s.word("None")
		if g.By == "priority" {
			label = s.word(g.Group)
		} else if g.Group != "" {
			label = name(g.By, g.Group)
		}
		fmt.Fprintf(s, "• %s: "+s.word("opened %d, closed %d, backlog %d"),
			label, g.Figures.Opened, g.Figures.Closed, g.Figures.Backlog)
		if percent := g.Figures.SLA.Percent; percent != nil {
			fmt.Fprintf(s, ", SLA %s%%", s.decimal(percent))
		}
		s.WriteString("\n")
	}
	if left > 0 {
		fmt.Fprintf(s, "\n"+s.word("Groups that are not listed: %d"), left)
	}
	return strings.TrimSpace(s.String())
}

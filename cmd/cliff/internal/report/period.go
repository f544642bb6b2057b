package report

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"cliffproxy/fastproxy/monitor/ledger"
)

// period is the time that a report covers. Until is the first moment after it. A zero time sets no limit.
type period struct {
	Name  string    `json:"period"`
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	title string
}

// splitArgs tells the period from the paths.
func splitArgs(args []string, now time.Time) (p period, paths []string, err error) {
	var named []string
	for _, arg := range args {
		if isPeriod(arg) {
			named = append(named, arg)
		} else {
			paths = append(paths, arg)
		}
	}
	name := "today"
	switch {
	case len(named) > 1:
		return p, nil, errors.New("give only one of the periods; a range of days is written 2027-01-04..2027-01-10")
	case len(named) == 1:
		name = named[0]
	case len(paths) > 0:
		name = "all"
	}
	p, err = parsePeriod(name, now)
	return p, paths, err
}

// isPeriod lets a file win over a date, since a rotated ledger may be named after one.
func isPeriod(arg string) bool {
	if arg == "today" || arg == "week" || arg == "all" {
		return true
	}
	if info, err := os.Stat(arg); err == nil && !info.IsDir() {
		return false
	}
	return arg == "month" || regexp.MustCompile(`^(\.\.)?\d{4}-[\d.-]+$`).MatchString(arg)
}

func parsePeriod(name string, now time.Time) (period, error) {
	today := ledger.Midnight(now)
	switch name {
	case "today":
		return period{Name: name, title: "Today", Since: today}, nil
	case "week":
		return period{Name: name, title: "Last 7 days", Since: now.AddDate(0, 0, -7).Truncate(time.Second)}, nil
	case "month":
		return period{Name: name, title: "This month", Since: today.AddDate(0, 0, 1-today.Day())}, nil
	case "all":
		return period{Name: name, title: "All time"}, nil
	}
	first, last, isRange := strings.Cut(name, "..")
	if !isRange {
		last = first
	}
	since, _, err := span(first)
	if err != nil {
		return period{}, err
	}
	_, until, err := span(last)
	if err != nil {
		return period{}, err
	}
	if !until.IsZero() && !since.Before(until) {
		return period{}, fmt.Errorf("the period %s ends before it starts", name)
	}
	return period{Name: name, title: name, Since: since, Until: until}, nil
}

// span returns the bounds of a local day or month. The open end of a range has none.
func span(text string) (start, end time.Time, err error) {
	if text == "" {
		return start, end, nil
	}
	if day, err := time.ParseInLocation(time.DateOnly, text, time.Local); err == nil {
		return day, day.AddDate(0, 0, 1), nil
	}
	if month, err := time.ParseInLocation("2006-01", text, time.Local); err == nil {
		return month, month.AddDate(0, 1, 0), nil
	}
	return start, end, fmt.Errorf("%q is neither a day, such as 2027-01-31, nor a month, such as 2027-01", text)
}

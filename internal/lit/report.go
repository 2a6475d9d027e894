package lit

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/tcb-dev/tcb/internal/session"
)

// Status is lit's word for a test's result.
type Status string

// The statuses that tcb tells apart. lit has a few more, such as XPASS, which are failures.
const (
	Pass         Status = "PASS"
	FlakyPass    Status = "FLAKYPASS"
	ExpectedFail Status = "XFAIL"
	Unsupported  Status = "UNSUPPORTED"
	Fail         Status = "FAIL"
	Unresolved   Status = "UNRESOLVED"
	Timeout      Status = "TIMEOUT"
)

// Failed reports whether the status makes the run fail.
func (s Status) Failed() bool {
	return !slices.Contains([]Status{Pass, FlakyPass, ExpectedFail, Unsupported}, s)
}

// Report holds the results on all toolchains.
type Report struct {
	Suites []Suite `json:"toolchains"`
}

// Suite holds the results on one toolchain.
type Suite struct {
	Toolchain string `json:"toolchain"`
	Image     string `json:"image,omitempty"`
	// Error says why the tests could not be run.
	Error string   `json:"error,omitempty"`
	Tests []Result `json:"tests"`
}

// Result is one test on one toolchain.
type Result struct {
	// Name is the Path as the user would write it.
	Name    string  `json:"name"`
	Path    string  `json:"path"`
	Status  Status  `json:"status"`
	Seconds float64 `json:"seconds"`
	// Reason is tcb's own explanation of a failure, and Output is lit's.
	Reason string `json:"reason,omitempty"`
	Output string `json:"output,omitempty"`
	// Warning says why a test that passed may prove nothing.
	Warning string `json:"warning,omitempty"`
	Updated bool   `json:"updated,omitempty"`

	id string
}

// add names a toolchain by its tag if an earlier one has the same short name.
func (r *Report) add(suite Suite) {
	if suite.Image != "" && slices.ContainsFunc(r.Suites, func(other Suite) bool { return other.Toolchain == suite.Toolchain }) {
		suite.Toolchain = suite.Image
	}
	r.Suites = append(r.Suites, suite)
}

func (s Suite) count(fits func(Status) bool) (count int) {
	for _, test := range s.Tests {
		if fits(test.Status) {
			count++
		}
	}
	return count
}

func (s Status) skipped() bool { return s == Unsupported }

// verdict is nil if some test ran, and nothing failed.
func (r Report) verdict() error {
	if len(r.Suites) == 1 && r.Suites[0].Error != "" {
		return errors.New(r.Suites[0].Error)
	}
	ran := 0
	for _, suite := range r.Suites {
		if suite.Error != "" || suite.count(Status.Failed) > 0 {
			return session.ExitStatus(1)
		}
		ran += len(suite.Tests) - suite.count(Status.skipped)
	}
	if ran == 0 {
		return errors.New("no test ran, since the REQUIRES or UNSUPPORTED lines of each rule out this toolchain; name another with --toolchain, and see: tcb ls")
	}
	return nil
}

// Print writes the output of each test that failed, then a table with a row for each test, and then the totals.
func (r Report) Print(out io.Writer) {
	if len(r.Suites) == 1 && r.Suites[0].Error != "" {
		return
	}
	for _, suite := range r.Suites {
		for _, test := range suite.Tests {
			if test.Status.Failed() {
				fmt.Fprintf(out, "%s on %s: %s\n%s\n\n", test.Name, suite.Toolchain, test.Status, test.details())
			}
		}
	}
	r.printTable(out)
	fmt.Fprintln(out)
	for _, suite := range r.Suites {
		for _, test := range suite.Tests {
			if test.Warning != "" {
				fmt.Fprintf(out, "warning: %s on %s: %s\n", test.Name, suite.Toolchain, test.Warning)
			}
		}
	}
	for _, suite := range r.Suites {
		fmt.Fprintf(out, "%s: %s\n", suite.Toolchain, suite.totals())
	}
}

func (r Result) details() string {
	return strings.TrimSpace(r.Reason + "\n" + strings.TrimSpace(r.Output))
}

func (r Report) printTable(out io.Writer) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer table.Flush()
	header, rows := []string{"TEST"}, map[string][]string{}
	for column, suite := range r.Suites {
		header = append(header, suite.Toolchain)
		for _, test := range suite.Tests {
			if rows[test.Name] == nil {
				rows[test.Name] = slices.Repeat([]string{"-"}, len(r.Suites))
			}
			rows[test.Name][column] = string(test.Status)
		}
	}
	fmt.Fprintln(table, strings.Join(header, "\t"))
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		fmt.Fprintln(table, name+"\t"+strings.Join(rows[name], "\t"))
	}
}

func (s Suite) totals() string {
	if s.Error != "" {
		first, _, _ := strings.Cut(s.Error, "\n")
		return "not run: " + strings.TrimSuffix(first, ":")
	}
	failed, skipped := s.count(Status.Failed), s.count(Status.skipped)
	expected := s.count(func(status Status) bool { return status == ExpectedFail })
	text := fmt.Sprintf("%d passed", len(s.Tests)-failed-skipped-expected)
	if failed > 0 {
		text += fmt.Sprintf(", %d failed", failed)
	}
	if expected > 0 {
		text += fmt.Sprintf(", %d failed as expected", expected)
	}
	if skipped > 0 {
		text += fmt.Sprintf(", %d unsupported", skipped)
	}
	return text
}

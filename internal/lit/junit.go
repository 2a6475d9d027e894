package lit

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

type junitReport struct {
	XMLName xml.Name     `xml:"testsuites"`
	Suites  []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Time     string      `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Warning string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (s Suite) junit() junitSuite {
	suite := junitSuite{Name: s.Toolchain, Failures: s.count(Status.Failed), Skipped: s.count(Status.skipped)}
	var total float64
	for _, test := range s.Tests {
		c := junitCase{Class: s.Toolchain, Name: test.Name, Time: fmt.Sprintf("%.3f", test.Seconds), Warning: test.Warning}
		if test.Status.Failed() {
			c.Failure = &junitProblem{cmp.Or(test.Reason, string(test.Status)), test.details()}
		} else if test.Status.skipped() {
			c.Skipped = &junitProblem{Message: string(test.Status)}
		}
		suite.Cases, total = append(suite.Cases, c), total+test.Seconds
	}
	// A CI server would show a suite with no cases as a success.
	if s.Error != "" {
		suite.Errors = 1
		suite.Cases = append(suite.Cases, junitCase{Class: s.Toolchain, Name: "set-up", Time: "0.000", Error: &junitProblem{s.totals(), s.Error}})
	}
	suite.Tests, suite.Time = len(suite.Cases), fmt.Sprintf("%.3f", total)
	return suite
}

// WriteJUnit writes the report as JUnit XML, with a suite for each toolchain. It creates the file's directory.
func (r Report) WriteJUnit(path string) error {
	var report junitReport
	for _, suite := range r.Suites {
		report.Suites = append(report.Suites, suite.junit())
	}
	content, err := xml.MarshalIndent(report, "", "  ")
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o777)
	}
	if err == nil {
		err = os.WriteFile(path, []byte(xml.Header+string(content)+"\n"), 0o666)
	}
	if err != nil {
		return fmt.Errorf("cannot write the JUnit report: %w; give another file with --junit", err)
	}
	return nil
}

// CheckJUnit refuses to replace a file that is no XML report, such as a test whose name followed --junit by mistake.
func CheckJUnit(path string) error {
	if readText(path) == "" || filepath.Ext(path) == ".xml" || strings.HasPrefix(string(readText(path)), "<?xml") {
		return nil
	}
	return fmt.Errorf("--junit %s: the file exists and is no report, so it is not overwritten; give a name such as results.xml", path)
}

package view

import (
	"cmp"
	"encoding/xml"
	"io"
	"strings"

	"github.com/cachecast/cachecast/internal/report"
)

// The JUnit XML that CI systems read. It has no times, so that it is repeatable.
type (
	junitReport struct {
		XMLName xml.Name `xml:"testsuites"`
		junitTotals
		Suites []junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		junitTotals
		Cases []junitCase `xml:"testcase"`
		Notes string      `xml:"system-out,omitempty"`
	}
	junitTotals struct {
		Name     string `xml:"name,attr"`
		Tests    int    `xml:"tests,attr"`
		Failures int    `xml:"failures,attr"`
		Errors   int    `xml:"errors,attr"`
	}
	junitCase struct {
		Name    string        `xml:"name,attr"`
		Class   string        `xml:"classname,attr"`
		File    string        `xml:"file,attr,omitempty"`
		Line    int           `xml:"line,attr,omitempty"`
		Failure *junitFailure `xml:"failure"`
		Actual  string        `xml:"system-out,omitempty"`
	}
	junitFailure struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
)

// JUnit writes a test suite for each scenario, with a test for each assertion.
func JUnit(w io.Writer, c Checked) error {
	all := junitReport{Name: "cachecast", Tests: c.Assertions, Failures: c.Failed}
	for _, r := range c.Scenarios {
		suite := junitSuite{
			Name: cmp.Or(r.Name, "check"), Tests: len(r.Checks), Failures: r.Failures(),
			Notes: strings.Join(Texts(checkNotes(r)), "\n"),
		}
		for _, check := range r.Checks {
			test := junitCase{Name: check.Assertion, Class: suite.Name, File: r.File, Line: check.Line, Actual: check.Actual}
			if !check.Passed {
				test.Failure = &junitFailure{Message: actual(check, r), Text: check.Assertion + "\n" + actual(check, r)}
			}
			suite.Cases = append(suite.Cases, test)
		}
		all.Suites = append(all.Suites, suite)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+report.PrintableXML(string(text))+"\n")
	}
	return err
}

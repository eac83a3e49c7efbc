// Package view turns each command's result into a report.Document, and writes the
// formats that have a row for each call or group.
package view

package view

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFormulaStaysTextInCSV(t *testing.T) {
	assert.Equal(t, `"'=SUM(1,""2"")"`, string(row(nil).csv(`=SUM(1,"2")`)))
}

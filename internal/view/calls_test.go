package view

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCellsStayTextInCSV(t *testing.T) {
	assert.Equal(t, `"'=SUM(1,""2"")"`, string(row(nil).csv(`=SUM(1,"2")`)))
	assert.Equal(t, `' =1`, string(row(nil).csv(" =1")))
	assert.Equal(t, `\t=1\x1b\n`, string(row(nil).csv("\t=1\x1b\n")))
	assert.Equal(t, `"é\u001b\u007f\u009b\u202e"`, string(row(nil).json("é\x1b\x7f\u009b\u202e")))
}

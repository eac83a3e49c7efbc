package billing_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cachecast/cachecast/billing"
)

func TestATrillionTokensDoNotOverflow(t *testing.T) {
	const highestRate = 600e6 // picodollars a token: $600 a million
	var sum billing.Sum
	for range 100_000 {
		sum.Add(billing.Charge(10_000_000, highestRate))
	}
	assert.Equal(t, 600e6, sum.USD())
	assert.Equal(t, 1200e6, sum.Plus(sum).USD())
}

func TestSmallChargesAreNeverRounded(t *testing.T) {
	var sum billing.Sum
	for range 1_000_000 {
		sum.Add(billing.Charge(1, 41_250)) // $0.0375 a million, and 10% for a region
	}
	assert.Equal(t, 0.04125, sum.USD())
}

func TestAmountsPrintExactly(t *testing.T) {
	for amount, want := range map[billing.Amount]string{0: "0.000000", 1: "0.000000000001", 30_300e6: "0.030300",
		12_000_000_500_000: "12.0000005"} {
		assert.Equal(t, "$"+want, string(amount.Append([]byte("$"))))
	}
}

package workload

import (
	"math"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/cachecast/cachecast/ttl"
)

const (
	// burstiness is the shape of the Weibull law of bursty gaps. At this value
	// their deviation is three times their mean, where Poisson's equals it.
	burstiness = 0.41

	// Daily traffic swings about the day's mean. Weekly traffic is also lower at the weekend.
	busiestHour, dailySwing = 14, 0.8 // UTC
	weekday, weekend        = 7.0 / 6, 7.0 / 12
	busiest                 = weekday * (1 + dailySwing)
)

// Laws of gaps, with a mean of 1.
var (
	poissonGaps = distuv.Exponential{Rate: 1}
	burstyGaps  = distuv.Weibull{K: burstiness, Lambda: 1 / math.Gamma(1+1/burstiness)}
)

// nextArrival returns when the arrival after one at t comes.
func (s *shape) nextArrival(t ttl.Time, l seed) ttl.Time {
	gaps := func(n float64) time.Duration { return time.Duration(min(n*float64(s.gap), float64(maxSpan+1))) }
	switch s.arrivals {
	case "poisson":
		return t.Add(gaps(poissonGaps.Quantile(l.share())))
	case "bursty":
		return t.Add(gaps(burstyGaps.Quantile(l.share())))
	case "daily", "weekly":
		// Draw arrivals at the busiest rate, and keep each as often as its hour is busy.
		for ; ; l = l.of(forArrival) {
			t = t.Add(gaps(poissonGaps.Quantile(l.of(forPause).share()) / busiest))
			if l.of(forThinning).share()*busiest < s.relativeRate(t.UTC()) || t.Sub(s.start) > maxSpan {
				return t
			}
		}
	}
	return t.Add(s.gap)
}

// relativeRate returns the rate at a time, as a multiple of the week's mean.
func (s *shape) relativeRate(t time.Time) float64 {
	hour := float64(t.Hour()) + float64(t.Minute())/60
	level := 1 + dailySwing*math.Cos((hour-busiestHour)/24*2*math.Pi)
	if s.arrivals == "daily" {
		return level
	}
	if day := t.Weekday(); day == time.Saturday || day == time.Sunday {
		return weekend * level
	}
	return weekday * level
}

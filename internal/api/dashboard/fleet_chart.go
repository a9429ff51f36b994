package dashboard

import (
	"fmt"
	"math"
	"strings"
	"time"

	"paddock/sandbox"
)

// point is lamports at a time. A chart needs no more precision than a float has.
type point struct {
	at       time.Time
	lamports float64
}

func floatOf(lamports sandbox.Delta) float64 {
	if lamports.Negative {
		return -float64(lamports.Magnitude)
	}
	return float64(lamports.Magnitude)
}

// drawFleet draws the value, and the profit since the period began, from a report whose rows are each one step long.
// Both stay level through the steps that have no row.
func drawFleet(report *sandbox.Report, from, now time.Time, step time.Duration) (value, profit *chart) {
	values, profits := []point{{from, floatOf(report.Totals.OpeningValueLamports)}}, []point{{from, 0}}
	add := func(at time.Time, value, gain float64) {
		values, profits = append(values, point{at, value}), append(profits, point{at, profits[len(profits)-1].lamports + gain})
	}
	for _, row := range report.Rows {
		start, _ := sandbox.ParseSince(row.Key, now) // The key is a date or a time.
		add(start, floatOf(row.OpeningValueLamports), 0)
		add(start.Add(step), floatOf(row.ValueLamports), floatOf(row.ProfitLamports))
	}
	add(now, floatOf(report.Totals.ValueLamports), 0)
	return drawLine(values, from, now), drawLine(profits, from, now)
}

// drawLine fills the area between the line and zero, which is always a grid line.
func drawLine(points []point, from, to time.Time) *chart {
	const leastBand = 1000
	var lowest, highest float64
	for _, p := range points {
		lowest, highest = min(lowest, p.lamports), max(highest, p.lamports)
	}
	band := roundUp(sandbox.Amount(max((highest-lowest)/chartBands, leastBand)))
	bands := func(lamports float64) float64 { return math.Ceil(lamports / float64(band)) }
	for bands(highest)+bands(-lowest) > chartBands {
		band = roundUp(band + 1)
	}
	top := (chartBands - bands(-lowest)) * float64(band)
	y := func(lamports float64) float64 { return chartHeight * (top - lamports) / float64(band) / chartBands }

	var line strings.Builder
	for _, p := range points {
		fmt.Fprintf(&line, "L%.1f %.1f", chartWidth*max(0, min(1, p.at.Sub(from).Seconds()/to.Sub(from).Seconds())), y(p.lamports))
	}
	drawn := &chart{Line: "M" + line.String()[1:], Area: fmt.Sprintf("M0 %.1f%sV%.1fZ", y(0), line.String(), y(0)), From: from, To: to}
	for i := range chartBands + 1 {
		tick := top - float64(i)*float64(band)
		drawn.Ticks = append(drawn.Ticks, withMinus(sandbox.Delta{Negative: tick < 0, Magnitude: sandbox.Amount(math.Abs(tick))}))
	}
	return drawn
}

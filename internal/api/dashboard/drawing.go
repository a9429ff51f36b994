package dashboard

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/skip2/go-qrcode"

	"paddock/internal/wording"
	"paddock/sandbox"
)

// The chart's view box, which the page stretches, and its number of bands.
const chartWidth, chartHeight, chartBands = 1000, 200, 4

// chart is a balance over time, as SVG paths with the labels of their axes.
type chart struct {
	Line, Area string
	// Ticks label the grid lines from the top down.
	Ticks       []string
	From, To    time.Time
	First, Last sandbox.Amount
}

// drawChart draws steps, since a balance holds until it changes. It gives nil if there is nothing to see.
func drawChart(points []sandbox.BalancePoint) *chart {
	var peak sandbox.Amount
	for _, point := range points {
		peak = max(peak, point.Sol)
	}
	if len(points) < 2 || peak == 0 {
		return nil
	}
	first, last := points[0], points[len(points)-1]
	band := roundUp(peak/chartBands + 1)
	length := float64(max(last.At.Sub(first.At), 1))
	y := func(lamports sandbox.Amount) float64 {
		return chartHeight * (1 - float64(lamports)/float64(band)/chartBands)
	}

	var line strings.Builder
	fmt.Fprintf(&line, "M0 %.1f", y(first.Sol))
	for _, point := range points[1:] {
		fmt.Fprintf(&line, "H%.1fV%.1f", chartWidth*min(1, float64(point.At.Sub(first.At))/length), y(point.Sol))
	}
	drawn := &chart{Line: line.String(), Area: fmt.Sprintf("%sV%dH0Z", line.String(), chartHeight), From: first.At, To: last.At, First: first.Sol, Last: last.Sol}
	for tick := sandbox.Amount(0); len(drawn.Ticks) <= chartBands; tick = tick.Plus(band) {
		drawn.Ticks = append(drawn.Ticks, wording.Decimal(tick, wording.SOLDecimals))
	}
	slices.Reverse(drawn.Ticks)
	return drawn
}

// roundUp gives the least round number that is at least amount, which is at most a quarter of the largest Amount.
func roundUp(amount sandbox.Amount) sandbox.Amount {
	for scale := sandbox.Amount(1); ; scale *= 10 {
		for _, digits := range []sandbox.Amount{10, 15, 20, 25, 30, 40, 50, 75} {
			if digits*scale >= amount {
				return digits * scale
			}
		}
	}
}

// qrCode is an SVG path in a square view box, quiet zone included.
type qrCode struct {
	Size int
	Path string
}

func drawQR(text string) (qrCode, error) {
	code, err := qrcode.New(text, qrcode.Medium)
	if err != nil {
		return qrCode{}, err
	}
	var path strings.Builder
	rows := code.Bitmap()
	for y, row := range rows {
		for x, dark := range row {
			if dark {
				fmt.Fprintf(&path, "M%d %dh1v1h-1z", x, y)
			}
		}
	}
	return qrCode{Size: len(rows), Path: path.String()}, nil
}

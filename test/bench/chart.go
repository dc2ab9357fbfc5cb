package main

import (
	"bytes"
	"html/template"
	"os"

	"github.com/pkg/errors"
)

// The chart's layout, in pixels.
const (
	chartTop  = 50
	rowHeight = 26
	// peerWidth is the length of a bar whose ratio is 1.
	peerWidth = 280
)

var chart = template.Must(template.New("chart").Parse(
	`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 920 {{.Height}}" font-family="sans-serif" font-size="13" fill="#24292f">
<title>cainjector as a share of cert-manager's injector</title>
<rect width="100%" height="100%" fill="white"/>
<text x="460" y="28" text-anchor="middle" font-size="15" font-weight="bold">
{{- "" }}cainjector (blue) as a share of cert-manager's injector (grey); shorter is better</text>
{{- range .Rows}}
<g transform="translate(360 {{.Y}})">
<text x="-10" y="14" text-anchor="end">{{.Label}}</text>
<rect width="{{$.PeerWidth}}" height="18" fill="#d8dee4"/><rect y="3" width="{{.Width}}" height="12" fill="#0969da"/>
<text x="{{.End}}" dx="8" y="14">{{.Ours}} against {{.Peer}}</text>
</g>
{{- end}}
</svg>
`))

type chartRow struct {
	Label, Ours, Peer string
	Y, Width, End     int
}

// draw writes the ratios as an SVG image.
func (r results) draw(path string) error {
	var rows []chartRow
	for _, key := range reported {
		if ratio, ok := r.ratio(key); ok {
			width := int(ratio * peerWidth)
			rows = append(rows, chartRow{
				Label: key.String(), Ours: r.cell(key, ours), Peer: r.cell(key, peer),
				Y: chartTop + len(rows)*rowHeight, Width: width, End: max(width, peerWidth),
			})
		}
	}
	var image bytes.Buffer
	if err := chart.Execute(&image, struct {
		Height, PeerWidth int
		Rows              []chartRow
	}{chartTop + len(rows)*rowHeight + 10, peerWidth, rows}); err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(os.WriteFile(path, image.Bytes(), 0o644))
}

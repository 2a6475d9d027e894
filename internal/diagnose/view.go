package diagnose

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"html/template"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tcb-dev/tcb/internal/ir"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/session"
)

//go:embed view.html.tmpl
var viewSource string

// maxDrawn is how many changes get graphs. The later ones have only their diff.
const maxDrawn = 3000

// subject is a function, with the changes to it in their order.
type subject struct {
	Name           string
	Added, Removed int
	Changes        []*drawing
}

type drawing struct {
	change
	Lines                   []diffLine
	GraphBefore, GraphAfter template.HTML
}

type diffLine struct{ Class, Text string }

func (c Case) writeView(ctx context.Context, path string, changes []change, finding *Finding) error {
	defer c.UI.Start("draw the changes").Drop()
	page := struct {
		Subjects []*subject
		Changes  int
		Finding  string
	}{Changes: len(changes)}
	if finding != nil {
		page.Finding = finding.text(c)
	}
	byName := map[string]*subject{}
	var graphs []string
	var places []*template.HTML
	for i, change := range changes {
		s, d := byName[change.Name], &drawing{change: change}
		if s == nil {
			s = &subject{Name: change.Subject()}
			byName[change.Name], page.Subjects = s, append(page.Subjects, s)
		}
		s.Changes = append(s.Changes, d)
		for line := range strings.Lines(change.hunks()) {
			var class string
			switch line[0] {
			case '+':
				class, s.Added = "added", s.Added+1
			case '-':
				class, s.Removed = "removed", s.Removed+1
			case '@':
				class = "hunk"
			}
			d.Lines = append(d.Lines, diffLine{class, line})
		}
		if change.Name == "" || i >= maxDrawn {
			continue
		}
		before, after := append(change.Before, ir.Item{})[0], append(change.After, ir.Item{})[0]
		if before.Blocks != nil {
			graphs, places = append(graphs, graph(before, after, removed)), append(places, &d.GraphBefore)
		}
		if after.Blocks != nil {
			graphs, places = append(graphs, graph(after, before, added)), append(places, &d.GraphAfter)
		}
	}
	if err := c.draw(ctx, graphs, places); err != nil {
		return err
	}
	var text bytes.Buffer
	if err := template.Must(template.New("view").Parse(viewSource)).Execute(&text, page); err != nil {
		return err
	}
	if err := pass.ReplaceFile(path, text.Bytes(), 0o666); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	c.UI.Note("%s shows %d changes", compile.Nearby(c.Session.Dir, path), len(changes))
	return nil
}

// These parts of dot's SVG only name its nodes, or say what the page's style says once.
var needless = regexp.MustCompile(`<!--[^\n]*-->\n|<title>[^<]*</title>\n| id="\w+"| class="\w+"| text-anchor="start"| font-family="[^"]*"| font-size="10.00"`)

// draw has dot lay out the graphs, and puts each picture in its place. dot escapes the labels' text.
func (c Case) draw(ctx context.Context, graphs []string, places []*template.HTML) error {
	group, ctx := errgroup.WithContext(ctx)
	share := len(graphs)/compile.Jobs + 1
	for first := 0; first < len(graphs); first += share {
		group.Go(func() error {
			own := graphs[first:min(first+share, len(graphs))]
			file := fmt.Sprintf("%s/graphs-%d.dot", session.Work, first)
			if err := c.View().WriteFile(file, []byte(strings.Join(own, "")), 0o644); err != nil {
				return err
			}
			var pictures, messages strings.Builder
			if err := c.Session.Call(ctx, session.Command{Args: []string{"dot", "-Tsvg", file}, Stdout: &pictures, Stderr: &messages}); err != nil {
				return compile.Explain(err, "dot cannot draw the graphs: %s", &messages)
			}
			parts := slices.Delete(strings.Split(needless.ReplaceAllString(pictures.String(), ""), "<svg "), 0, 1)
			if len(parts) != len(own) {
				return fmt.Errorf("dot drew %d of %d graphs: %s", len(parts), len(own), &messages)
			}
			for i, part := range parts {
				body, _, _ := strings.Cut(part, "</svg>")
				*places[first+i] = template.HTML("<svg " + body + "</svg>")
			}
			return nil
		})
	}
	return group.Wait()
}

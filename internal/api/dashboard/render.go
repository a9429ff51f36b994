package dashboard

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"
)

//go:embed templates static
var files embed.FS

// templates holds each page, joined with the layout and the shared parts, whose files start with "layout".
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(templateFuncs).ParseFS(files, "templates/layout*.html"))
	names, _ := fs.Glob(files, "templates/*.html") // It fails only for a bad pattern.
	pages := map[string]*template.Template{}
	for _, name := range names {
		if page := strings.TrimSuffix(path.Base(name), ".html"); !strings.HasPrefix(page, "layout") {
			pages[page] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
		}
	}
	return pages
})

func (v *visit) render(name string, data any) error {
	if v.Problem != nil {
		return v.renderStatus(v.Problem.Status, name, data)
	}
	return v.renderStatus(http.StatusOK, name, data)
}

func (v *visit) renderStatus(status int, name string, data any) error {
	if notice := v.cookie(noticeCookie); notice != "" && !v.fromScript() {
		v.Notice, _ = url.QueryUnescape(notice)
		v.setCookie(noticeCookie, "", -time.Second)
	}
	v.Page = data
	var html bytes.Buffer
	if err := templates()[name].ExecuteTemplate(&html, "layout", v); err != nil {
		return err
	}
	v.write(status, "text/html; charset=utf-8", html.Bytes())
	return nil
}

func (v *visit) writeJSON(status int, value any) error {
	body, err := json.Marshal(value)
	if err == nil {
		v.write(status, "application/json", body)
	}
	return err
}

func (v *visit) write(status int, contentType string, body []byte) {
	v.w.Header().Set("Content-Type", contentType)
	v.w.WriteHeader(status)
	_, _ = v.w.Write(body)
}

// Section names the part of the site, or of the sandbox, that the page is in.
func (v *visit) Section() string {
	parts := append(strings.Split(v.r.URL.Path, "/"), "", "", "")
	section := parts[1]
	if v.Sandbox != nil {
		section = parts[3]
	}
	switch section {
	case "actions":
		return "history"
	case "grant", "revoke":
		return "agents"
	case "sandboxes", "withdraw", "sweep", "liquidate":
		return ""
	default:
		return section
	}
}

// staticVersion is in the address of every static file, so that a browser keeps each until an upgrade changes one.
var staticVersion = sync.OnceValue(func() string {
	hash := sha256.New()
	names, _ := fs.Glob(files, "static/*")
	for _, name := range names {
		content, _ := files.ReadFile(name)
		hash.Write(content)
	}
	return fmt.Sprintf("%.6x", hash.Sum(nil))
})

func staticPath(name string) string { return "/static/" + staticVersion() + "/" + name }

func serveStatic(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	content, err := files.ReadFile("static/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	if r.PathValue("version") == staticVersion() {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

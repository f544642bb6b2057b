package pages

import (
	"cmp"
	"embed"
	"path"
	"strings"

	"github.com/valyala/fasthttp"
)

//go:embed assets
var assets embed.FS

func (s *Site) serveAsset(ctx *fasthttp.RequestCtx) {
	if string(ctx.Path())+"/" == DashboardPath {
		ctx.Response.Header.Set("Location", DashboardPath)
		ctx.SetStatusCode(fasthttp.StatusMovedPermanently)
		return
	}
	name := cmp.Or(strings.TrimPrefix(string(ctx.Path()), DashboardPath), "index.html")
	data, err := assets.ReadFile("assets/" + name)
	if err != nil {
		s.refuse(ctx, fasthttp.StatusNotFound, "no such page; the dashboard is at "+DashboardPath)
		return
	}
	ctx.Success(contentType(name), data)
}

// contentType does not ask package mime, whose answers depend on the machine.
func contentType(name string) string {
	switch path.Ext(name) {
	case ".js":
		return "text/javascript; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	default:
		return "text/html; charset=utf-8"
	}
}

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
	ctx.Success(contentTypes[path.Ext(name)], data)
}

// contentTypes stands in for package mime, whose answers depend on the machine.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
}

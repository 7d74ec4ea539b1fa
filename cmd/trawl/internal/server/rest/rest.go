// Package rest is the HTTP API. openapi.yaml describes it, and a test checks that
// the two match.
package rest

import (
	"context"
	_ "embed"
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"
	"go.yaml.in/yaml/v4"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/server/problem"
	"github.com/trawl/trawl/cmd/trawl/internal/server/web"
	"github.com/trawl/trawl/cmd/trawl/internal/supervisor"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/conn/guard"
	"github.com/trawl/trawl/internal/frontier"
)

//go:embed openapi.yaml
var openAPI []byte

// Config sets up the API.
type Config struct {
	Supervisor *supervisor.Supervisor
	Guard      guard.Guard
	Metrics    http.Handler
	// Streams ends every stream of events.
	Streams context.Context
	MaxBody int64
}

type api struct{ Config }

// Handler returns the routes. The caller has guarded them.
func Handler(cfg Config) *gin.Engine {
	gin.SetMode(gin.ReleaseMode)
	a, r := api{cfg}, gin.New()
	r.HandleMethodNotAllowed = true
	r.Use(func(c *gin.Context) {
		c.Request.Pattern = ""
		if c.FullPath() != "" {
			c.Request.Pattern = c.Request.Method + " " + c.FullPath()
		}
	})
	r.NoRoute(handle(noRoute))
	r.NoMethod(handle(func(c *gin.Context) error {
		return problem.New(http.StatusMethodNotAllowed, "this route takes %s", c.Writer.Header().Get("Allow"))
	}))

	r.POST("/v1/jobs", handle(a.create))
	r.GET("/v1/jobs", handle(a.list))
	r.POST("/v1/check", handle(a.check))
	r.POST("/v1/try", handle(callHandler(a, cfg.Supervisor.Authoring.Try)))
	r.POST("/v1/learn", handle(callHandler(a, cfg.Supervisor.Authoring.Learn)))
	r.POST("/v1/repair", handle(callHandler(a, cfg.Supervisor.Authoring.Repair)))
	r.POST("/v1/read", handle(callHandler(a, cfg.Supervisor.Authoring.Read)))
	r.POST("/v1/preview", handle(callHandler(a, cfg.Supervisor.Authoring.Preview)))
	job := r.Group("/v1/jobs/:name")
	job.GET("", handle(getHandler(cfg.Supervisor.Reports.Status)))
	job.DELETE("", handle(deleteHandler(cfg.Supervisor.Control.Delete)))
	for _, action := range []jobs.Action{jobs.Start, jobs.Pause, jobs.Resume, jobs.Stop, jobs.Publish} {
		job.POST("/"+string(action), handle(getHandler(func(ctx context.Context, name string) (engine.Status, error) {
			return cfg.Supervisor.Control.Apply(ctx, name, action)
		})))
	}
	job.POST("/retry", handle(updateHandler(a, cfg.Supervisor.Control.Retry)))
	job.PATCH("/limits", handle(updateHandler(a, cfg.Supervisor.Control.SetLimits)))
	job.GET("/details", handle(getHandler(cfg.Supervisor.Reports.Details)))
	job.GET("/spider", handle(getHandler(cfg.Supervisor.Spiders.Get)))
	job.PUT("/spider", handle(updateHandler(a, cfg.Supervisor.Spiders.Set)))
	job.POST("/diff", handle(updateHandler(a, cfg.Supervisor.Spiders.Diff)))
	job.GET("/items", handle(a.items))
	job.GET("/changes", handle(a.changes))
	job.GET("/pages", handle(a.pages))
	job.GET("/notes", handle(a.notes))
	job.GET("/why", handle(a.why))
	job.GET("/runs", handle(a.runs))
	job.GET("/trend", handle(a.trend))
	job.GET("/log", handle(a.log))
	job.GET("/events", handle(a.events))

	r.GET("/v1/schedules", handle(a.schedules))
	r.GET("/v1/schedules/:name", handle(getHandler(cfg.Supervisor.Schedules.Get)))
	r.PUT("/v1/schedules/:name", handle(updateHandler(a, cfg.Supervisor.Schedules.Set)))
	r.DELETE("/v1/schedules/:name", handle(deleteHandler(cfg.Supervisor.Schedules.Remove)))

	r.GET("/v1/server", handle(a.server))
	r.POST("/v1/session", session(cfg.Guard.SignIn))
	r.DELETE("/v1/session", session(cfg.Guard.SignOut))
	r.GET("/healthz", handle(a.health))
	r.GET("/metrics", gin.WrapH(cfg.Metrics))
	r.GET("/openapi.json", handle(describe))
	r.GET("/", a.dashboard)
	r.GET("/static/:file", handle(static))
	return r
}

func noRoute(*gin.Context) error {
	return problem.New(http.StatusNotFound, "there is no such route; /openapi.json lists them")
}

func describe(c *gin.Context) error {
	var document map[string]any
	err := yaml.Unmarshal(openAPI, &document)
	delete(document, "x-parts") // it holds the anchors
	return reply(c, document, err)
}

func (a api) create(c *gin.Context) error {
	var sub jobspec.Submission
	if err := decode(c, a.MaxBody, &sub); err != nil {
		return err
	}
	status, err := a.Supervisor.Control.Submit(c.Request.Context(), sub)
	if err == nil {
		c.Header("Location", "/v1/jobs/"+status.Name)
		c.Status(http.StatusCreated)
	}
	return reply(c, status, err)
}

func (a api) check(c *gin.Context) error {
	var sub jobspec.Submission
	if err := decode(c, a.MaxBody, &sub); err != nil {
		return err
	}
	name, err := a.Supervisor.Control.Check(c.Request.Context(), sub)
	return replyAs(c, "name", name, err)
}

func (a api) list(c *gin.Context) error {
	all, err := a.Supervisor.Reports.List(c.Request.Context())
	return replyAs(c, "jobs", all, err)
}

func (a api) items(c *gin.Context) error {
	if format, whole := c.GetQuery("format"); whole {
		return a.download(c, format)
	}
	w, err := window(c, "limit", "cursor", "run", "dropped")
	if err != nil {
		return err
	}
	w.Dropped, err = strconv.ParseBool(c.DefaultQuery("dropped", "false"))
	if err != nil {
		return invalid.Fieldf("dropped", "it is true or false")
	}
	batch, err := a.Supervisor.Results.ListItems(c.Request.Context(), c.Param("name"), w)
	return reply(c, batch, err)
}

func (a api) changes(c *gin.Context) error {
	w, err := window(c, "limit", "cursor", "run", "kind")
	if err != nil {
		return err
	}
	batch, err := a.Supervisor.Results.ListChanges(c.Request.Context(), c.Param("name"), c.Query("kind"), w)
	return reply(c, batch, err)
}

func (a api) pages(c *gin.Context) error {
	w, err := window(c, "limit", "cursor", "run", "state", "reason")
	if err != nil {
		return err
	}
	w.Reason = c.Query("reason")
	batch, err := a.Supervisor.Results.ListPages(c.Request.Context(), c.Param("name"), frontier.PageState(c.Query("state")), w)
	return reply(c, batch, err)
}

func (a api) notes(c *gin.Context) error {
	w, err := window(c, "limit", "run", "kind")
	if err != nil {
		return err
	}
	notes, err := a.Supervisor.Results.ListNotes(c.Request.Context(), c.Param("name"), frontier.NoteKind(c.Query("kind")), w)
	return replyAs(c, "notes", notes, err)
}

func (a api) why(c *gin.Context) error {
	if err := onlyParameters(c, "url"); err != nil {
		return err
	}
	pages, err := a.Supervisor.Results.Explain(c.Request.Context(), c.Param("name"), c.Query("url"))
	return replyAs(c, "pages", pages, err)
}

func (a api) runs(c *gin.Context) error {
	runs, err := a.Supervisor.Reports.Runs(c.Request.Context(), c.Param("name"))
	return replyAs(c, "runs", runs, err)
}

func (a api) trend(c *gin.Context) error {
	points, err := a.Supervisor.Reports.Trend(c.Request.Context(), c.Param("name"))
	return replyAs(c, "runs", points, err)
}

func (a api) log(c *gin.Context) error {
	w, err := window(c, "run")
	if err != nil {
		return err
	}
	lines, err := a.Supervisor.Reports.Log(c.Request.Context(), c.Param("name"), w.Run)
	return replyAs(c, "lines", lines, err)
}

func (a api) schedules(c *gin.Context) error {
	schedules, err := a.Supervisor.Schedules.List(c.Request.Context())
	return replyAs(c, "schedules", schedules, err)
}

// serverInfo is what a client needs to know of a server before it submits a job.
type serverInfo struct {
	Version string `json:"version"`
	Token   bool   `json:"token"`
	supervisor.Offer
}

func (a api) server(c *gin.Context) error {
	return reply(c, serverInfo{trawl.Version, a.Guard.Token != "", a.Supervisor.Control.Offer()}, nil)
}

func (a api) health(c *gin.Context) error {
	if a.Streams.Err() != nil || a.Supervisor.Healthy(c.Request.Context()) != nil {
		// Anyone may ask, so the cause is for the log alone.
		return problem.New(http.StatusServiceUnavailable, "the server is shutting down or cannot read its store")
	}
	return replyAs(c, "status", "ok", nil)
}

func session(change func(http.ResponseWriter, *http.Request) error) gin.HandlerFunc {
	return handle(func(c *gin.Context) error {
		if err := change(c.Writer, c.Request); err != nil {
			return err
		}
		c.Status(http.StatusNoContent)
		return nil
	})
}

// dashboard gives the same page with or without the token, for which the page asks.
func (a api) dashboard(c *gin.Context) {
	status := http.StatusOK
	if a.Guard.Authenticate(c.Writer, c.Request) != nil {
		status = http.StatusUnauthorized
	}
	web.Serve(c.Writer, status, "index.html")
}

func static(c *gin.Context) error {
	if !web.Serve(c.Writer, http.StatusOK, c.Param("file")) {
		return noRoute(c)
	}
	return nil
}

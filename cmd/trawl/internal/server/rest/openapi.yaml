# Served as /openapi.json.
openapi: 3.0.3
info:
  title: trawl
  version: "1"
  description: The API of `trawl serve`. Routes act on a job's latest run unless they take `run`.
security: [{token: []}, {}]

x-parts:
  name: &name {name: name, in: path, required: true, schema: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9._-]{0,199}$"}}
  limit: &limit {name: limit, in: query, description: Lowered to 5000., schema: {type: integer, minimum: 1, default: 100}}
  cursor: &cursor {name: cursor, in: query, description: From the previous response. It stays on the same run., schema: {type: string}}
  run: &run {name: run, in: query, schema: {type: integer, minimum: 1}}
  problem: &problem {$ref: "#/components/responses/Problem"}
  status: &status {$ref: "#/components/responses/Status"}
  move: &move {"200": *status, "409": *problem, default: *problem}
  none: &none {"204": {description: Done.}, default: *problem}
  schedule: &schedule
    "200": {description: The schedule., content: {application/json: {schema: {$ref: "#/components/schemas/Schedule"}}}}
    default: *problem
  submission: &submission {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Submission"}}}}
  page: &page {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/PageRequest"}}}}
  spider: &spider
    "200": {description: The spider., content: {application/json: {schema: {$ref: "#/components/schemas/JobSpider"}}}}
    default: *problem
  text: &text {type: string}
  texts: &texts {type: array, items: *text}
  pairs: &pairs {type: object, additionalProperties: *text}
  flag: &flag {type: boolean}
  count: &count {type: integer, format: int64}
  counts: &counts {type: object, additionalProperties: *count}
  time: &time {type: string, format: date-time}
  span: &span {type: string, nullable: true, example: 250ms}
  statuses: &statuses {type: array, items: {$ref: "#/components/schemas/Status"}}
  edit: &edit {required: true, content: {application/json: {schema: {type: object, required: [spider], properties: {spider: *text}}}}}
  object: &object {type: object, additionalProperties: true}
  changes: &changes {type: object, properties: {since_run: *count, added: *count, changed: *count, removed: *count, unjudged: *count}}
  fills: &fills {type: array, items: {type: object, properties: {name: *text, filled: *count, tried: *count}}}
  changeKind: &changeKind {type: string, enum: [added, changed, removed]}
  pageState: &pageState {type: string, enum: [queued, active, done, missing, failed, skipped]}

paths:
  /v1/jobs:
    post:
      operationId: createJob
      summary: Create a job, and start it unless `start` is false
      requestBody: *submission
      responses: {"201": *status, "400": *problem, "409": *problem, default: *problem}
    get:
      operationId: listJobs
      summary: The status of each job, by name
      responses:
        "200": {description: The jobs., content: {application/json: {schema: {type: object, properties: {jobs: *statuses}}}}}
        default: *problem
  /v1/check:
    post:
      operationId: checkJob
      summary: Validate a job without creating it
      requestBody: *submission
      responses:
        "200": {description: The name that it would have., content: {application/json: {schema: {type: object, properties: {name: *text}}}}}
        default: *problem
  /v1/try:
    post:
      operationId: trySpider
      summary: Parse one page with a spider
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/TryRequest"}}}}
      responses:
        "200": {description: What the page gives., content: {application/json: {schema: {$ref: "#/components/schemas/Findings"}}}}
        default: *problem
  /v1/learn:
    post:
      operationId: learnSpider
      summary: Write a spider from examples
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/LearnRequest"}}}}
      responses:
        "200": {description: The spider and its sample items., content: {application/json: {schema: {$ref: "#/components/schemas/Learned"}}}}
        default: *problem
  /v1/repair:
    post:
      operationId: repairSpider
      summary: Learn again the rules of a job's spider that have broken
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [job], properties: {job: *text}}}}}
      responses:
        "200": {description: What was found. The job has not changed., content: {application/json: {schema: {$ref: "#/components/schemas/Repair"}}}}
        default: *problem
  /v1/read:
    post:
      operationId: readPage
      summary: Read one page as Markdown
      requestBody: *page
      responses:
        "200": {description: The item that a crawl with `markdown` gives., content: {application/json: {schema: {$ref: "#/components/schemas/Item"}}}}
        default: *problem
  /v1/preview:
    post:
      operationId: previewPage
      summary: One page as a tree of harmless elements, for the dashboard
      requestBody: *page
      responses:
        "200": {description: The page. Its form may change in any release., content: {application/json: {schema: *object}}}
        default: *problem
  /v1/jobs/{name}:
    parameters: [*name]
    get: {operationId: getJob, summary: A job's status, responses: {"200": *status, default: *problem}}
    delete: {operationId: deleteJob, summary: Remove a job that is not running or paused, responses: *none}
  /v1/jobs/{name}/start:
    parameters: [*name]
    post: {operationId: startJob, summary: Start a created job or the next run of one that has ended, responses: *move}
  /v1/jobs/{name}/pause:
    parameters: [*name]
    post: {operationId: pauseJob, summary: Pause a running job, responses: *move}
  /v1/jobs/{name}/resume:
    parameters: [*name]
    post: {operationId: resumeJob, summary: Resume a paused or halted job, responses: *move}
  /v1/jobs/{name}/stop:
    parameters: [*name]
    post: {operationId: stopJob, summary: Stop the run permanently without publishing it, responses: *move}
  /v1/jobs/{name}/publish:
    parameters: [*name]
    post: {operationId: publishJob, summary: Accept a run that failed the quality gate, responses: *move}
  /v1/jobs/{name}/retry:
    parameters: [*name]
    post:
      operationId: retryJob
      summary: Reopen the run for its failed pages
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Amendment"}}}}
      responses: *move
  /v1/jobs/{name}/limits:
    parameters: [*name]
    patch:
      operationId: setLimits
      summary: Change any limit except the depth, even while the job runs
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Limits"}}}}
      responses: *move
  /v1/jobs/{name}/details:
    parameters: [*name]
    get:
      operationId: getDetails
      summary: Limits, possible actions, fill rates and progress over time
      responses:
        "200": {description: The details., content: {application/json: {schema: {$ref: "#/components/schemas/Details"}}}}
        default: *problem
  /v1/jobs/{name}/items:
    parameters: [*name]
    get:
      operationId: listItems
      summary: A part of the items, or all of them as a file
      parameters:
        - *limit
        - *cursor
        - *run
        - {name: dropped, in: query, description: Asks for the items that were dropped because a different one had their key., schema: {type: boolean}}
        - {name: format, in: query, description: Asks for a file. It goes with no other parameter but `run`., schema: {type: string, enum: [jsonl, csv]}}
      responses:
        "200":
          description: The items.
          content:
            application/json: {schema: {$ref: "#/components/schemas/ItemBatch"}}
            application/x-ndjson: {schema: *text}
            text/csv: {schema: *text}
        default: *problem
  /v1/jobs/{name}/changes:
    parameters: [*name]
    get:
      operationId: listChanges
      summary: A part of what differs from the published run before
      parameters: [*limit, *cursor, *run, {name: kind, in: query, schema: *changeKind}]
      responses:
        "200": {description: The changes., content: {application/json: {schema: {$ref: "#/components/schemas/ChangeBatch"}}}}
        default: *problem
  /v1/jobs/{name}/trend:
    parameters: [*name]
    get:
      operationId: getTrend
      summary: Figures for the latest 90 runs, the oldest first
      responses:
        "200":
          description: The runs that have ended. They need not be in the store.
          content: {application/json: {schema: {type: object, properties: {runs: {type: array, items: {$ref: "#/components/schemas/TrendPoint"}}}}}}
        default: *problem
  /v1/jobs/{name}/spider:
    parameters: [*name]
    get: {operationId: getSpider, summary: The spider of the job's next run, responses: *spider}
    put:
      operationId: setSpider
      summary: Replace a submitted job's spider from its next run or retry
      requestBody: *edit
      responses: *spider
  /v1/jobs/{name}/diff:
    parameters: [*name]
    post:
      operationId: diffSpider
      summary: The change to make in a job's spider file, for an edit of its spider
      requestBody: *edit
      responses:
        "200": {description: A unified diff., content: {application/json: {schema: {type: object, properties: {diff: *text}}}}}
        default: *problem
  /v1/jobs/{name}/pages:
    parameters: [*name]
    get:
      operationId: listPages
      summary: A part of the pages, with their outcomes
      parameters: [*limit, *cursor, *run, {name: state, in: query, schema: *pageState}, {name: reason, in: query, schema: *text}]
      responses:
        "200": {description: The pages., content: {application/json: {schema: {$ref: "#/components/schemas/PageBatch"}}}}
        default: *problem
  /v1/jobs/{name}/notes:
    parameters: [*name]
    get:
      operationId: listNotes
      summary: The first items that were rejected, or dropped for their id
      parameters: [*limit, *run, {name: kind, in: query, required: true, schema: {type: string, enum: [rejection, collision]}}]
      responses:
        "200":
          description: The notes.
          content: {application/json: {schema: {type: object, properties: {notes: {type: array, items: {$ref: "#/components/schemas/Note"}}}}}}
        default: *problem
  /v1/jobs/{name}/why:
    parameters: [*name]
    get:
      operationId: why
      summary: What happened to a URL, and how the crawl reached it
      parameters: [{name: url, in: query, required: true, schema: *text}]
      responses:
        "200":
          description: Each page that has the URL as its own or its final one.
          content: {application/json: {schema: {type: object, properties: {pages: {type: array, items: {$ref: "#/components/schemas/Page"}}}}}}
        default: *problem
  /v1/jobs/{name}/runs:
    parameters: [*name]
    get:
      operationId: listRuns
      summary: The runs in the store, the latest first
      responses:
        "200": {description: The runs., content: {application/json: {schema: {type: object, properties: {runs: *statuses}}}}}
        default: *problem
  /v1/jobs/{name}/log:
    parameters: [*name]
    get:
      operationId: getLog
      summary: A run's log
      parameters: [*run]
      responses:
        "200":
          description: Its first 100 lines and its last 400.
          content: {application/json: {schema: {type: object, properties: {lines: {type: array, items: {$ref: "#/components/schemas/LogLine"}}}}}}
        default: *problem
  /v1/jobs/{name}/events:
    parameters: [*name]
    get:
      operationId: watchJob
      summary: The status now and at each change, until the run has ended
      responses:
        "200": {description: Events named `status`. One named `problem` ends them early., content: {text/event-stream: {schema: *text}}}
        default: *problem
  /v1/schedules:
    get:
      operationId: listSchedules
      summary: Every schedule
      responses:
        "200":
          description: The schedules.
          content: {application/json: {schema: {type: object, properties: {schedules: {type: array, items: {$ref: "#/components/schemas/Schedule"}}}}}}
        default: *problem
  /v1/schedules/{name}:
    parameters: [*name]
    get: {operationId: getSchedule, summary: A job's schedule, responses: *schedule}
    put:
      operationId: setSchedule
      summary: Set the schedule of a job that was submitted over the API
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Timing"}}}}
      responses: *schedule
    delete: {operationId: removeSchedule, summary: Remove a schedule and keep its job, responses: *none}
  /v1/server:
    get:
      operationId: getServer
      summary: What this server allows
      responses:
        "200": {description: The server., content: {application/json: {schema: {$ref: "#/components/schemas/Server"}}}}
        default: *problem
  /v1/session:
    post: {operationId: signIn, summary: Exchange the token for a browser's cookie, responses: *none}
    delete: {operationId: signOut, summary: End that cookie's session on every server of the store, responses: *none}
  /healthz:
    get:
      operationId: health
      summary: Whether the server is up and can read its store
      security: []
      responses:
        "200": {description: It is., content: {application/json: {schema: {type: object, properties: {status: *text}}}}}
        "503": *problem
  /metrics:
    get: {operationId: metrics, summary: Prometheus metrics, responses: {"200": {description: The metrics., content: {text/plain: {schema: *text}}}}}
  /openapi.json:
    get: {operationId: openAPI, summary: This document, responses: {"200": {description: The document.}}}
  /:
    get: {operationId: dashboard, summary: The dashboard, responses: {"200": {description: A page.}, "401": {description: A page that asks for the token.}}}
  /static/{file}:
    parameters: [{name: file, in: path, required: true, schema: *text}]
    get: {operationId: static, summary: A script or style of the dashboard, security: [], responses: {"200": {description: The file.}, default: *problem}}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "The server's TRAWL_TOKEN, or else what `trawl token` prints for its user."}
  responses:
    Status: {description: The job's status., content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
    Problem: {description: An RFC 9457 problem document., content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
  schemas:
    Submission:
      type: object
      description: It needs `urls`, `spider` or both. Its fields are named after the flags of `trawl crawl`.
      additionalProperties: false
      properties:
        name: *text
        urls: *texts
        spider: {type: string, description: YAML.}
        vars: *pairs
        limits: {$ref: "#/components/schemas/Limits"}
        scope: {type: string, enum: [host, domain, prefix, any]}
        include: *texts
        exclude: *texts
        drop_params: {type: array, items: *text, description: "Query parameters to remove from every URL, such as `sid` or `utm_*`."}
        sitemap: *flag
        headers: *pairs
        user_agent: *text
        ignore_robots: *flag
        markdown: *flag
        whole_page: *flag
        pdf: *flag
        render: *flag
        wait_for: {type: string, description: Render each page and read it once this CSS selector matches.}
        scroll: {type: boolean, description: Render each page and scroll it until nothing more loads.}
        max_scrolls: {type: integer, minimum: 0, maximum: 10000, description: How often one page may load more; 100 by default. It implies scroll.}
        incremental: *flag
        dedupe: *flag
        accumulate: *flag
        outputs: {type: array, items: *text, description: Names that the operator gave.}
        start: {type: boolean, default: true}
        replace: {type: boolean, description: Be the next run of a job that has ended.}
    Limits:
      type: object
      description: Each may also be a text as its flag takes it, such as "32MiB" or "10%". Null restores the default.
      additionalProperties: false
      properties:
        depth: {type: integer, nullable: true, minimum: 0}
        max_pages: {type: integer, format: int64, nullable: true, minimum: 1}
        max_time: *span
        concurrency: {type: integer, nullable: true, minimum: 1}
        per_host: {type: integer, nullable: true, minimum: 1}
        delay: *span
        timeout: *span
        retries: {type: integer, nullable: true, minimum: 0}
        max_outage: *span
        max_body: {type: integer, format: int64, nullable: true, minimum: 1, maximum: 268435456}
        max_failed: {type: number, nullable: true, minimum: 0, maximum: 1}
        max_drop: {type: number, nullable: true, minimum: 0, maximum: 1}
    Amendment:
      type: object
      additionalProperties: false
      properties: {limits: {$ref: "#/components/schemas/Limits"}, spider: {type: string, description: A fixed spider.}}
    Status:
      type: object
      required: [name, state, run, depth, counts]
      properties:
        name: *text
        state: {type: string, enum: [created, running, paused, interrupted, stopped, finished, failed]}
        run: *count
        depth: {type: integer, description: Of the deepest page tried.}
        counts:
          type: object
          properties: {queued: *count, active: *count, done: *count, missing: *count, failed: *count, skipped: *count, items: *count}
        reason: {type: string, description: Why it failed or was halted.}
        started_at: *time
        ended_at: *time
        failures: *counts
        skips: *counts
        unlisted: *count
        unusable_starts: *count
        nofollow: *count
        collisions: *count
        rejected: *count
        empty_pages: *count
        partial_pages: *count
        empty_hosts: *texts
        lost_pages: *texts
        shortfalls: *texts
        unchanged: *count
        changes: *changes
        corpus: {type: object, properties: {items: *count, copies: *count, accumulated: *flag, added: *count, changed: *count, removed: *count}}
        after:
          type: object
          properties: {command: *text, started_at: *time, ended_at: *time, exit_status: *count, error: *text, output: *text}
        yield: {type: object, properties: {items: *counts, counters: *counts}}
        outputs: {type: array, items: {type: object, properties: {name: *text, delivered: *count, rejected: *count, trouble: *text, holding: *flag, withheld: *flag}}}
        nodes:
          type: array
          items:
            type: object
            properties: {name: *text, owner: *flag, active: *count, pages: *count, pages_per_second: {type: number}, trouble: *text}
        waiting: {type: integer, description: Hosts that are waiting for a rate limit.}
        waits: {type: array, items: {type: object, properties: {host: *text, why: *text, seconds: {type: number}, outage_left: {type: number}}}}
        trouble: *texts
    Details:
      type: object
      properties:
        origin: {type: string, enum: [api, file, command]}
        actions: {type: array, items: {type: string, enum: [start, pause, resume, stop, retry, publish, delete]}}
        limits: {$ref: "#/components/schemas/Limits"}
        first_url: *text
        file: {type: string, description: The spider's file if this server was given it.}
        has_spider: {type: boolean, description: A server runs the job from a spider and not from bare URLs.}
        fields: *fills
        progress: {type: array, items: {type: object, properties: {time: *time, pages: *count, failed: *count, items: *count}}}
    Item:
      type: object
      properties: {type: *text, id: *text, url: *text, job: *text, fetched_at: *time, data: {type: object, additionalProperties: true}}
    ItemBatch:
      type: object
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Item"}}
        next: {type: string, description: Empty if there are no more for now.}
        after: {type: string, description: The cursor after these items in any case.}
    ChangeBatch:
      type: object
      properties:
        since_run: {type: integer, description: "The run that is compared with. If it is 0 there is none, and every item is added."}
        changes:
          type: array
          items:
            type: object
            properties:
              {type: *text, id: *text, url: *text, job: *text, fetched_at: *time, data: *object, change: *changeKind, changed_fields: *texts, before: *object}
        next: *text
    TrendPoint:
      type: object
      properties: {run: *count, state: *text, started_at: *time, ended_at: *time, items: *count, failed: *count, fields: *fills, changes: *changes}
    JobSpider:
      type: object
      properties:
        spider: {type: string, description: Empty for bare URLs. Without outputs and credentials unless it is editable.}
        editable: *flag
        edited: {type: boolean, description: The latest run has an earlier version.}
    PageRequest:
      type: object
      required: [url]
      additionalProperties: false
      properties: {url: *text, render: *flag, wait_for: *text}
    TryRequest:
      type: object
      description: It needs `spider`, `job` or both. Its fields are named after the flags of `trawl try`.
      additionalProperties: false
      properties: {spider: *text, job: *text, url: *text, parser: *text, args: *object, vars: *pairs, render: *flag, wait_for: *text, fresh: *flag}
    LearnRequest:
      type: object
      description: Its fields are named after the flags of `trawl learn`. Without examples, fields are proposed.
      additionalProperties: false
      properties:
        url: {type: string, description: Where the crawl starts.}
        examples:
          type: array
          items:
            type: object
            properties:
              url: {type: string, description: The page that has the values. By default they are on the start page or behind its links.}
              values:
                type: array
                items:
                  type: object
                  required: [field, value]
                  properties:
                    field: *text
                    value: {description: As it should be in the output.}
                    as: {type: string, enum: [number, date], description: Says that the value is a text as the page prints it.}
                    page: {type: string, description: The URL of the preview in which the value was clicked.}
                    element: {type: integer, description: The index of the clicked element in that preview.}
        urls: {type: array, items: *text, maxItems: 100}
        type: *text
        max_pages: {type: integer, minimum: 1, maximum: 100, default: 25}
        render: *flag
        wait_for: *text
        fresh: *flag
    Learned:
      type: object
      properties:
        spider: {type: string, description: Empty if no field could be learned.}
        fields:
          type: array
          items: {type: object, properties: {name: *text, rule: *text, filled: *count, doubt: {type: object, properties: {reason: *text, url: *text}}}}
        failures: {type: array, items: {type: object, properties: {field: *text, url: *text, reason: *text, nearest: *text}}}
        items: {type: array, items: {type: object, properties: {url: *text, data: *object}}}
        pages: *count
        warnings: *texts
    Repair:
      type: object
      description: With no fixes and no problems, nothing is broken.
      properties:
        run: {type: integer, description: The run that gave the examples.}
        pages: *count
        fixes:
          type: array
          items:
            type: object
            properties:
              rule: *text
              line: *count
              old: *text
              new: *text
              fault: *text
              evidence:
                type: object
                properties:
                  unit: {type: string, enum: [page, row, link]}
                  learned: *count
                  checked: *count
                  same: *count
                  changed: *count
                  samples: {type: array, items: {type: object, properties: {url: *text, last_run: {}, old_rule: {}, new_rule: {}}}}
        problems: {type: array, items: {type: object, properties: {kind: *text, rule: *text, line: *count, message: *text, url: *text}}}
        notes: *texts
        diff: *text
        spider: {type: string, description: The repaired text of a submitted spider if there are no problems.}
    Findings:
      type: object
      properties:
        url: *text
        status: *count
        content_type: *text
        parser: *text
        fetched_at: *time
        reused: {type: boolean, description: The response is from an earlier call.}
        items: {type: array, items: {type: object, properties: {type: *text, data: *object}}}
        requests: {type: array, items: {type: object, properties: {method: *text, url: *text, body: *text, parser: *text, args: *object, skip: *text, actions: {type: array, items: *text}}}}
        unmatched: {type: array, items: {type: object, properties: {field: *text, rule: *text, misses: *count, tries: *count, unreadable: *count, reason: *text}}}
        error: {type: string, description: Why the page would fail.}
        partial: {type: string, description: Why a part of the page was left out.}
        later_page: {type: boolean, description: The page continues the item of an earlier page.}
        linked: {type: array, items: {type: object, properties: {url: *text, state: *text, reason: *text}}}
    Page:
      type: object
      properties:
        url: *text
        state: *pageState
        depth: *count
        parent: *text
        status: *count
        final_url: *text
        reason: *text
        detail: *text
        failed_attempts: *count
        trail: {type: array, items: *text, description: From `why` alone. The way from a start URL to the parent.}
        copy_of: {type: string, description: From `why` alone. The page that is kept in place of this one.}
        copy_kind: {type: string, enum: [canonical, exact, near, list]}
        earlier: {type: boolean, description: From `why` alone. Only an earlier run read the page.}
    PageBatch:
      type: object
      properties: {pages: {type: array, items: {$ref: "#/components/schemas/Page"}}, next: *text}
    Note: {type: object, properties: {sink: *text, id: *text, url: *text, text: *text}}
    LogLine: {type: object, properties: {number: *count, time: *time, level: *text, text: *text}}
    Timing:
      type: object
      required: [cron]
      additionalProperties: false
      properties: {cron: {type: string, example: "0 2 * * *"}, timezone: {type: string, example: Asia/Shanghai}, on_start: *flag}
    Schedule:
      type: object
      properties:
        job: *text
        cron: *text
        timezone: *text
        on_start: *flag
        file: *text
        next: {type: array, items: *time}
        fired_at: *time
        owed: {type: boolean, description: A scheduled run is due and has not started.}
        error: *text
        elsewhere: {type: boolean, description: Only another server has its file.}
    Server: {type: object, properties: {version: *text, token: *flag, outputs: *texts, allow_private: *flag, concurrency: *count}}
    Problem:
      type: object
      properties:
        type: *text
        title: *text
        status: *count
        detail: *text
        field: {type: string, example: limits.delay}
        mistakes: {type: array, items: {type: object, properties: {file: *text, line: *count, column: *count, message: *text}}}
        state: {type: string, description: Of the job in a conflict.}
        job: {type: string, description: The job that has the name which a new job asked for.}
        replaceable: {type: boolean, description: "With `replace`, the new one would become that job's next run."}

package content

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/internal/web/htmltree"
)

// maxShellText is the most text, in bytes, that a page shows until its scripts have run.
const maxShellText = 300

var (
	// loading is a whole line that says so.
	loading = lazy.Regexp(`(?i)^\PL*(?:loading|please wait|(?:页面|数据|正在|努力|拼命)*(?:加载|加載|载入|載入)中?|请稍[候后等]|読み込み中|로딩 ?중|wird geladen|chargement|cargando|caricamento|загрузка)` +
		`(?:\PL+(?:please wait|请稍[候后等]))?\PL*$`)
	// asksForScripts is part of a line such as "You need to enable JavaScript to run this app".
	asksForScripts = lazy.Regexp(`(?i)(?:enable|turn on|requires?|without|启用|开启|啟用|支持|aktivieren sie|activer|activez|activa|habilit\pL+) ?(?:\pL+ )?javascript|` +
		`javascript ?(?:is |must be |ist )?(?:enabled|disabled|required|aktivieren|deaktiviert|を有効|が無効)`)
)

// isScriptShell reports whether a page has scripts, and no main text but a notice about them.
func isScriptShell(document *html.Node, mainText string) bool {
	if len(mainText) > maxShellText {
		return false
	}
	for line := range strings.Lines(mainText) {
		if !loading().MatchString(line) && !asksForScripts().MatchString(line) {
			return false
		}
	}
	return htmltree.Find(document, isProgram) != nil
}

func isProgram(n *html.Node) bool {
	kind := htmltree.Attr(n, "type")
	return n.DataAtom == atom.Script && (kind == "" || kind == "module" || strings.HasSuffix(kind, "javascript"))
}

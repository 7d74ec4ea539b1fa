package lang_test

import (
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/web/lang"
)

var texts = map[string]string{
	"en": "The price of tea has risen again this year, and the growers say that they will not be able to keep up with demand.",
	"de": "Der Preis für Tee ist in diesem Jahr wieder gestiegen, und die Bauern sagen, dass sie mit der Nachfrage nicht mehr Schritt halten.",
	"fr": "Le prix du thé a encore augmenté cette année, et les producteurs disent qu'ils ne pourront pas répondre à la demande dans les villes.",
	"es": "El precio del té ha vuelto a subir este año, y los productores dicen que no podrán cubrir la demanda porque hay muy poca lluvia.",
	"it": "Il prezzo del tè è salito anche quest'anno, e i produttori dicono che non riusciranno a soddisfare la domanda della città.",
	"nl": "De prijs van thee is dit jaar weer gestegen, en de boeren zeggen dat ze niet meer aan de vraag kunnen voldoen.",
	"pl": "Cena herbaty znów wzrosła w tym roku, a rolnicy mówią, że nie są w stanie zaspokoić popytu, który jest już bardzo duży.",
	"ru": "Цена на чай снова выросла, и фермеры говорят, что они уже не могут удовлетворить спрос, если только не будет дождей.",
	"uk": "Ціна на чай знову зросла, і фермери кажуть, що вже не можуть задовольнити попит, який є від цього року, але це не кінець.",
	"zh": "今年的春茶比往年早了十天，Green Tea Company 的茶农们已经开始采摘，日语叫作「お茶」，产量预计增长一成。",
	"ja": "今年の新茶は例年より十日早く、農家はすでに収穫を始めている。",
	"ko": "올해 차 가격이 다시 올랐고 농민들은 수요를 맞추기 어렵다고 말한다.",
	"el": "Η τιμή του τσαγιού αυξήθηκε ξανά φέτος.",
}

func TestTheTextBeatsATemplatesDefault(t *testing.T) {
	for want, text := range texts {
		for _, declared := range []string{"", "en", "zh", "not a tag"} {
			if got := lang.Identify(text, declared); got != want {
				t.Errorf("%s declared as %q: got %q", want, declared, got)
			}
		}
	}
}

func TestIdentify(t *testing.T) {
	code := "```\n" + strings.Repeat("for the item in a list of all that is to be done\n", 50) + "```\n"
	link := "[一](https://example.test/" + strings.Repeat("the-end-of-it/", 50) + ")"
	for _, c := range []struct{ text, declared, want string }{
		{texts["de"], "de_at", "de-AT"},
		{texts["zh"], "zh-hant-tw", "zh-Hant-TW"},
		{texts["zh"], "ja", "zh"},
		{texts["ja"], "zh-CN", "ja"},
		{"東京都 新宿区", "ja", "ja"},
		{code + link + texts["zh"], "en", "zh"},
		{"Il-prezz tat-te reġa' żdied din is-sena, u l-bdiewa qed jgħidu li mhux se jlaħħqu.", "mt", "mt"},
		{"Tea", "fr", "fr"},
		{"Tea", "", ""},
		{"", "und", ""},
	} {
		if got := lang.Identify(c.text, c.declared); got != c.want {
			t.Errorf("%.40q declared as %q: got %q, want %q", c.text, c.declared, got, c.want)
		}
	}
}

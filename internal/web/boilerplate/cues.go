package boilerplate

import (
	"math/bits"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A cue is a kind of word that is common in boilerplate. The model learns the
// kinds and not the words, so what it learns in English holds in other languages.
type cue uint8

const (
	legalCue cue = iota
	cookieCue
	shareCue
	relatedCue
	moreCue
	commentCue
	replyCue
	memberCue
	loginCue
	subscribeCue
	bylineCue
	creditCue
	tagCue
	stepCue
	adCue
	shopCue
	contactCue
	contentsCue
	sourcesCue
	separatorCue
	dateCue
	cueCount
)

// cues is a set of them.
type cues uint32

func (s cues) has(c cue) bool { return s&(1<<c) != 0 }

func (s cues) count() int { return bits.OnesCount32(uint32(s)) }

// cueWords has, for each cue, its words and pairs of words (joined by "_"). The first is the feature's label.
var cueWords = [cueCount]string{
	legalCue: `copyright © reserved privacy disclaimer disclosure affiliate trademark trademarks impressum datenschutz vorbehalten urheberrecht agb
		réservés légales confidentialité reservados privacidad riservata riservati voorbehouden zastrzeżone защищены
		版权 版權 免责 免責 声明 聲明 转载 轉載 侵权 备案 许可证 未经 不代表 著作権 無断 転載 利用規約 저작권 무단`,
	cookieCue: `cookie cookies consent zgodę consentement consentimiento consenso toestemming javascript browser einwilligung navigateur navegador 浏览器 瀏覽器 ブラウザ`,
	shareCue: `share facebook twitter linkedin whatsapp pinterest instagram tweet print follow_us teilen drucken partager partagez imprimer compartir comparte
		condividi delen udostępnij compartilhar поделиться 分享 打印 扫一扫 二维码 扫码 公众号 收藏 点赞 关闭窗口 字号 字体 シェア ツイート 印刷 フォロー 공유`,
	relatedCue: `related recommended popular trending latest similar also_like also_read read_also see_also read_next more_from recent_posts most_read
		ähnliche verwandte meistgelesen auch_interessieren zum_thema sie_auch neueste empfehlungen weitere_artikel lire_aussi lire_également similaires même_sujet
		relacionados relacionadas lee_también puede_interesar correlati leggi_anche lees_ook gerelateerde zobacz_też czytaj_też czytaj_także zobacz_także lea_también veja_também leia_também читайте похожие
		相关 相關 推荐 推薦 热门 熱門 排行 猜你 延伸阅读 延伸閱讀 最新 热点 精选 往期 関連 おすすめ オススメ ランキング 人気 新着 あわせて 관련 인기`,
	moreCue: `read_more learn_more view_all see_all show_more load_more see_more continue_reading click_here check_out out_more weiterlesen mehr_erfahren mehr_lesen la_suite savoir_plus
		leer_más ver_más leggi_tutto lees_meer więcej подробнее 更多 阅读全文 阅读原文 详情 详细 点击 展开 続きを もっと見る 一覧 더보기`,
	commentCue: `comment comments responses a_reply thoughts_on kommentar kommentare kommentieren commentaire commentaires comentario comentarios commento commenti
		reacties komentarze comentários комментарии комментариев 评论 評論 留言 跟帖 コメント 댓글`,
	replyCue: `reply replies quote said says wrote report antworten antwort zitat zitieren schrieb répondre citer écrit responder citar rispondi odpowiedz ответить цитата
		回复 回覆 引用 举报 只看 楼主 返信 답글`,
	memberCue: `joined posts messages member reputation registered beiträge mitglied registriert inscription mensajes messaggi сообщений 积分 帖子 注册时间 等级 威望 会员 投稿数`,
	loginCue: `login log_in sign_in logged password register account anmelden einloggen registrieren passwort connexion connecter sesión accedi inloggen zaloguj войти
		登录 登錄 登入 注册 註冊 密码 ログイン 会員登録 로그인`,
	subscribeCue: `subscribe newsletter newsletters sign_up subscription inbox donate abonnieren abo spenden abonnez abonner abonnés suscríbete suscribirse iscriviti abbonati
		abonneer подписаться подписывайтесь 订阅 訂閱 关注我们 下载客户端 打开app 購読 メルマガ 구독`,
	bylineCue: `author writer journalist reporter redakteur redakteurin journaliste periodista posted published updated written_by edited min_read views autor autorin veröffentlicht aktualisiert lesezeit auteur publié publicado actualizado
		pubblicato autore gepubliceerd автор 作者 来源 來源 编辑 編輯 责编 发布时间 发表于 浏览次数 阅读量 审核 校对 原标题 投稿日 更新日 公開日 執筆 입력`,
	creditCue:    `photo image credit courtesy getty shutterstock unsplash foto bild dpa imago crédit imagen afp фото 图片 圖片 供图 摄影 资料图 写真 画像 사진`,
	tagCue:       `tags tagged category categories filed_under posted_in topics schlagwörter schlagworte kategorie kategorien themen catégorie étiquettes etiquetas categoría теги 标签 標籤 关键词 关键字 分类 タグ カテゴリ`,
	stepCue:      `previous next prev home back_to skip_to are_here zurück weiter nächster vorheriger startseite précédent suivant accueil anterior siguiente inicio главная 上一 下一 首页 首頁 当前位置 您的位置 返回 前へ 次へ 前の 次の トップ ホーム 戻る`,
	adCue:        `advertisement sponsored ad ads anzeige werbung publicité publicidad pubblicità advertentie reklama publicidade реклама 广告 廣告 推广 広告 スポンサー 광고`,
	shopCue:      `cart checkout shipping wishlist price sale buy $ € £ ¥ ￥ warenkorb versand panier carrito 购物车 购买 カート`,
	contactCue:   `contact email phone call_us tel fax kontakt telefon contacto contatti 联系 聯絡 电话 邮箱 地址 問い合わせ`,
	contentsCue:  `contents this_page this_article inhaltsverzeichnis sommaire índice indice содержание 目录 目錄 目次`,
	sourcesCue:   `references sources footnotes bibliography faq faqs frequently_asked quellen literatur références referencias 参考 参照 常见问题 注释`,
	separatorCue: `| » › > · •`,
	dateCue:      `ago yesterday gestern uhr 小时前 分钟前 天前 昨天 時間前 日前`,
}

// cueTable finds words by their text, and Chinese and Japanese ones by their first two characters.
type cueTable struct {
	words    map[string]cues
	unspaced map[[2]rune][]string
}

var cueLookup = sync.OnceValue(func() cueTable {
	t := cueTable{map[string]cues{}, map[[2]rune][]string{}}
	for kind, words := range cueWords {
		for word := range strings.FieldsSeq(words) {
			t.words[word] |= 1 << kind
			if runes := []rune(word); isCJK(runes[0]) {
				t.unspaced[[2]rune(runes)] = append(t.unspaced[[2]rune(runes)], word)
			}
		}
	}
	return t
})

// cueBytes is how much of a block is searched for cues. Boilerplate says early what it is.
const cueBytes = 160

// leadingCues returns those of a text's cues that are in its first words.
func leadingCues(text string, all cues) (found cues) {
	const leadingBytes = 20
	first, _, _ := strings.Cut(text, " ")
	switch first {
	case "By", "Von", "Par", "Por", "Door", "Av":
		if len(text) < paragraphSize {
			found = 1 << bylineCue
		}
	}
	if all == 0 || len(text) <= leadingBytes {
		return found | all
	}
	return found | all&readCues(text[:leadingBytes])
}

func readCues(text string) (found cues) {
	table := cueLookup()
	text = text[:min(len(text), cueBytes)]
	if hasDate(text) {
		found = 1 << dateCue
	}
	// pair holds the last word, "_" and the current word, which begins at start.
	pair, start := make([]byte, 0, 64), 0
	endWord := func() {
		if len(pair) > start {
			found |= table.words[string(pair[start:])] | table.words[string(pair)]
			pair = append(pair[:copy(pair, pair[start:])], '_')
			start = len(pair)
		}
	}
	var last rune
	for i, r := range text {
		switch {
		case isCJK(r):
			endWord()
			found |= table.startingWith(last, r, text, i)
		case unicode.IsLetter(r):
			pair = utf8.AppendRune(pair, unicode.ToLower(r))
		default:
			endWord()
			if r > '9' || r == '$' { // a sign such as ©
				found |= table.words[string(r)]
			}
		}
		last = r
	}
	endWord()
	return found
}

// startingWith returns the cues of the words that start with two characters, of which the second is at text[i].
func (t cueTable) startingWith(first, second rune, text string, i int) (found cues) {
	for _, word := range t.unspaced[[2]rune{first, second}] {
		if strings.HasPrefix(text[i-utf8.RuneLen(first):], word) {
			found |= t.words[word]
		}
	}
	return found
}

// hasDate reports whether a text has a year since 1990, or a time such as 9:30.
func hasDate(text string) bool {
	digits := 0
	for i := 0; i <= len(text); i++ {
		if i < len(text) && text[i] >= '0' && text[i] <= '9' {
			digits++
			continue
		}
		number := text[i-digits : i]
		if digits == 4 && number >= "1990" && number <= "2099" {
			return true
		}
		if before := text[:i-digits]; digits == 2 && len(before) > 1 && before[len(before)-1] == ':' && unicode.IsDigit(rune(before[len(before)-2])) {
			return true
		}
		digits = 0
	}
	return false
}

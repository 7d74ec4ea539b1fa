package charset

// language describes the text that an encoding usually holds.
type language struct {
	encoding string
	prior    int // in bits: what it costs to think of this encoding at all
	// frequent is an alphabet with its commonest letter first, or the commonest
	// characters of a larger script in any order.
	frequent string
	latin    bool

	// The national standards behind the double-byte encodings sort their characters
	// into tiers by how common they are.
	tiers      []tier
	leastTrail byte
	halfWidth  string
	spaced     bool // words have spaces between them
}

// tier is a range of two-byte codes.
type tier struct {
	first, last int
	bits        uint8
}

const (
	// sharedHan is frequent in both ways of writing Chinese.
	sharedHan   = "的一是不了在人有我他中大上到和你地出道也年得就那要下以生自之去家可里后小心多天而能好都然日起成事只作想看文无手十用主行方又如前所本面公同三已老分外但身些高意法此回二理美月明其知全工己部正名定女力等很最新什打便位因重被走四第相次政海口使教西再平真世信北少并内加化由代入先山五太水市眼体别才场书比住员九通目立命活神件安表原白路期常提感金何更反合放做系或司利受光王果界及今京制解各任至清物台象共品首站搜索商服格示例式字程序目包列置容登注介司告技科息"
	simplified  = "这个们来为国说时会着过学对么没于还发当见经头从动两长样现将与进实点种声话儿问机给几业间电门东听气关却军产万处总笑报马难数车应计记网页标题测试欢迎联录简闻价务设选项统软开错误输类档览论资讯图视频购买号码汉语户据请"
	traditional = "這個們來為國說時會著過學對麼沒於還發當見經頭從動兩長樣現將與進實點種聲話兒問機給幾業間電門東聽氣關卻軍產萬處總報馬難數車應計記網頁標題測試歡迎聯錄簡聞價務設選項統軟開錯誤輸類檔覽論資訊圖視頻購買號碼漢語戶據請體繁灣臺後裡無內"
	japanese    = "のにはをたがでてとしれさあるいうかきくけこすせそだちっつどなばまみめもやよらりわんえおずへべ" +
		"ーンスルトイラリクッシタドレフプロアカコジテデバパマムメィュョェサセグブペホニ" +
		"日本人大年一国中会出時行事分上生者業社東京語新情報見月間合自方定用発地場前後内学入手部作動表示最高名目商品検索設理使文字数法対関通実化問題概要案気天今私利金円店価格連"
	korean = "이다의는에을를하가고지로한기서은사도리자정대시어인수있나일스으적아해부전들라상제보니구국그주게만과와성장소여면동것없원용화습합입문내우요세계공위일신경중트드오비개무마치연관실미유학회조모선방생파본안했되된할검색목록페홈글말환영녕"

	cyrillic  = "оеаинтсрвлкмдпуяыьгзбчйхжшюціщэфєїёъўґ"
	czech     = "íáěčřžšýéůúňťďľôäóćđ"
	polish    = "łęążśóćńź"
	hungarian = "áéóöőíüúűăşţîâ" // and Romanian
)

func languages() []language {
	const halfWidthKana = "ｦｧｨｩｪｫｬｭｮｯｰｱｲｳｴｵｶｷｸｹｺｻｼｽｾｿﾀﾁﾂﾃﾄﾅﾆﾇﾈﾉﾊﾋﾌﾍﾎﾏﾐﾑﾒﾓﾔﾕﾖﾗﾘﾙﾚﾛﾜﾝﾞﾟ"
	return []language{
		{encoding: western, latin: true, frequent: "éèàêçôîùâûëïœòì"},
		{encoding: western, latin: true, frequent: "áóíãçéñúõêàâôºªèòüï"},
		{encoding: western, latin: true, frequent: "äüöåøæßéðþáíóúýë"},
		{encoding: "gbk", prior: 1, frequent: sharedHan + simplified, leastTrail: 0xA1, tiers: []tier{
			{0xA1A1, 0xA3FE, symbolBits}, {0xB0A1, 0xD7F9, firstTierBits}, {0xD8A1, 0xF7FE, secondTierBits},
		}},
		{encoding: "shift_jis", prior: 1, frequent: japanese, halfWidth: halfWidthKana, tiers: []tier{
			{0x8140, 0x829A, symbolBits}, {0x829F, 0x8396, frequentBits + 2}, {0x889F, 0x9872, firstTierBits}, {0x989F, 0xEAA4, secondTierBits},
		}},
		{encoding: "big5", prior: 2, frequent: sharedHan + traditional, tiers: []tier{
			{0xA140, 0xA343, symbolBits}, {0xA440, 0xC67E, firstTierBits + 1}, {0xC940, 0xF9D5, secondTierBits + 2},
		}},
		{encoding: "euc-jp", prior: 3, frequent: japanese, leastTrail: 0xA1, tiers: []tier{
			{0xA1A1, 0xA3FE, symbolBits}, {0xA4A1, 0xA5F6, frequentBits + 2}, {0xB0A1, 0xCFD3, firstTierBits}, {0xD0A1, 0xF4A6, secondTierBits},
		}},
		{encoding: "euc-kr", prior: 3, frequent: korean, spaced: true, leastTrail: 0xA1, tiers: []tier{
			{0xA1A1, 0xA3FE, symbolBits}, {0xB0A1, 0xC8FE, firstTierBits + 1},
		}},
		{encoding: "windows-1251", prior: 2, frequent: cyrillic},
		{encoding: "koi8-u", prior: 6, frequent: cyrillic},
		{encoding: "ibm866", prior: 10, frequent: cyrillic},
		{encoding: "windows-1250", prior: 2, latin: true, frequent: czech},
		{encoding: "windows-1250", prior: 2, latin: true, frequent: polish},
		{encoding: "windows-1250", prior: 3, latin: true, frequent: hungarian},
		{encoding: "iso-8859-2", prior: 3, latin: true, frequent: czech},
		{encoding: "iso-8859-2", prior: 2, latin: true, frequent: polish},
		{encoding: "windows-1254", prior: 3, latin: true, frequent: "ıüşçğöİâîû"},
		{encoding: "windows-1257", prior: 4, latin: true, frequent: "āšēīėųžąūįčņļęķģõäüö"},
		{encoding: "windows-1253", prior: 6, frequent: "αοτεινρσηπκμυλςίόάέδγήωχύθφώβξζψϊΐϋ"},
		{encoding: "windows-1255", prior: 7, frequent: "יוהלארתמבשנעקדחפםכסןטצגזךףץ"},
		{encoding: "windows-1256", prior: 7, frequent: "اليمونرتبةعدفسهكقأحجصطخشإىضزذث،غءئظآؤپچگ؟"},
		{encoding: "windows-874", prior: 9, frequent: "านร่อกเง้มัยลวดีทติสะไบปคหแขพืใจชูุโ์ำ็ถผึซศธณญษภฟฐฉฝฤฮฏฎๆ๊๋ฯ"},
	}
}

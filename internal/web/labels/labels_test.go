package labels

import (
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/web/dom"
)

func read(t testing.TB, markup string, labels ...string) Pairs {
	t.Helper()
	root, err := dom.Parse([]byte(markup))
	if err != nil {
		t.Skip(err)
	}
	known := Known{}
	for _, label := range labels {
		known.Add(label)
	}
	return Read(root, known, nil)
}

func describe(pairs Pairs) string {
	var all []string
	for _, p := range pairs {
		all = append(all, p.Label+"="+p.Value().Text())
	}
	return strings.Join(all, "; ")
}

func TestRead(t *testing.T) {
	for _, c := range [][2]string{
		// Text.
		{`<p>年龄：28岁</p>`, "年龄=28岁"},
		{`<p>性别：男 年龄：28岁　身高:170cm，学历：本科 | QQ：123`, "性别=男; 年龄=28岁; 身高=170cm; 学历=本科; QQ=123"},
		{`<p>性　别：男　年　龄：28岁 出 生 地：北京`, "性别=男; 年龄=28岁; 出生地=北京"},
		{`<p>年&nbsp;&nbsp;龄：28<br>姓<i></i>名：李`, "年龄=28; 姓名=李"},
		{`<p>基本资料 年龄：28`, "年龄=28"},
		{`<p>时间：2026-03-04 12:30 来源：http://a.test/b 比例：16:9`, "时间=2026-03-04 12:30; 来源=http://a.test/b; 比例=16:9"},
		{`<p>书名：三体：死神永生`, "书名=三体：死神永生"},
		{`<p>性别：<b>男</b>年龄：<b>28</b>岁`, "性别=男; 年龄=28岁"},
		{`<p>Color: dark red Size: M, Shoe size: 9 | City/State: Reno`, "Color=dark red; Size=M; Shoe size=9; City/State=Reno"},
		{`<p>Title: Star Wars: A New Hope`, "Title=Star Wars: A New Hope"},
		{`<p>姓名：张三/年龄：28岁身高：170cm体重：50kg<p>price: 5 size: 10`, "姓名=张三; 年龄=28岁; 身高=170cm; 体重=50kg; price=5; size=10"},
		{`<p>Age: 28 City: New York Job: Cook`, "Age=28; City=New York; Job=Cook"},
		{`<p>Name: John Smith Age: 28`, "Name=John Smith; Age=28"},
		{`<p>First Name: Mary Ann Last Name: Lee City: Reno`, "First Name=Mary Ann; Last Name=Lee; City=Reno"},
		{`<p>Phone: 555 Home Town: New York`, "Phone=555; Home Town=New York"},
		{`<p>Name: Li Ming Home Town: Reno`, "Name=Li Ming; Home Town=Reno"},
		{`<p>Price: 5 USD Delivery Time: 2 days<p>Mail: a@b Best Friend: Bo`, "Price=5 USD; Delivery Time=2 days; Mail=a@b; Best Friend=Bo"},
		{`<p>Phone: +1 555 0100 Favorite Color: Red`, "Phone=+1 555 0100; Favorite Color=Red"},
		{`<p>Title: 28 Days Later: The Aftermath<p>Address: 12 Main Street City: Reno`, "Title=28 Days Later: The Aftermath; Address=12 Main Street; City=Reno"},
		{`<p>name: john smith email: a@b`, "name=john smith; email=a@b"},
		{`<p>Name: Ice Age: The Meltdown<p>Title: Sin City: A Dame`, "Name=Ice Age: The Meltdown; Title=Sin City: A Dame"},
		{`<p>Note: ask for the price: it varies`, "Note=ask for the price: it varies"},
		{`<p><b>年龄：</b>28 身高：170`, "年龄=28; 身高=170"},
		{`<p>ISBN-13: 978<p>电话1：139`, "ISBN-13=978; 电话1=139"},
		{`<span>年龄：28</span><span>北京</span>`, "年龄=28"},
		{"<pre>a b: 1\nc: 2</pre>", "a b=1; c=2"},

		// Labels that are elements.
		{`<p><b>Title:</b> Alien: Covenant <b>Year</b>: 2017<br>More`, "Title=Alien: Covenant; Year=2017"},
		{`<p><b>Address:</b><br>1 Main St<br>Reno<br><br>Welcome`, "Address=1 Main St Reno"},
		{`<div><div>Age:</div><div>28</div></div>`, "Age=28"},
		{`<div><h4>About:</h4><p>Tea.</p><p>More.</p></div>`, "About=Tea."},
		{`<p><b>Age:</b> 28<p><b>Likes:</b></p><ul><li>tea<li>books</ul>`, "Age=28; Likes=tea books"},
		{`<span>Age:</span><span class="spacer"></span><b>28</b>`, "Age=28"},
		{`<li><span>年龄</span><span>28</span><li><span>身高</span>170`, "年龄=28; 身高=170"},
		{`<div><span class="item-label">Age</span> <em>28</em></div>`, "Age=28"},
		{`<nav><li><a>Price</a><a>Name</a><li><a>Up</a><a>Down</a></nav>`, ""},

		// Lists and tables.
		{`<dl><dt>Age<dd>28<dt>Tags:<dd>a<dd>b</dl>`, "Age=28; Tags=a b"},
		{`<dl><div><dt>Age</dt><dd>28</dd></div></dl>`, "Age=28"},
		{`<table><tr><th>Age<td>28<th>City<td>Reno<tr><td>Job<td>:<td>Cook</table>`, "Age=28; City=Reno; Job=Cook"},
		{`<table><tr><td>姓名<td>李<td>年龄<td>28<tr><td>城市<td>北京<td>身高<td>170</table>`, "姓名=李; 年龄=28; 城市=北京; 身高=170"},
		{`<table><tr><th>Age<th>City<tr><td>28<td>Reno</table>`, "Age=28; City=Reno"},
		{`<table><tr><td>姓名<td>年龄<td>城市<tr><td>李<td>28<td>北京</table>`, "姓名=李; 年龄=28; 城市=北京"},
		{`<table><tr><th colspan=2>基本信息<tr><td>年龄<td>28<tr><td>身高<td>170</table>`, "年龄=28; 身高=170"},
		{`<table><tr><th>Feature<th>Value<tr><td>Weight<td>2 kg<tr><td>Color<td>Red</table>`, "Weight=2 kg; Color=Red"},
		{`<table><tr><td rowspan=2><img src=a><td>Title<td>Alien: Covenant<tr><td>Year<td>2017</table>`, "Title=Alien: Covenant; Year=2017"},
		{`<dl><dt>Age</dt><span></span><dd>28</dl>`, "Age=28"},
		{`<table><tr><td>年龄：28<td>身高：170</table>`, "年龄=28; 身高=170"},
		{`<table><tr><th rowspan=2>Size<th>Width<td>1<tr><th>Height<td>2</table>`, "Width=1; Height=2"},

		// Empty values.
		{`<p>电话： 邮箱：a@b`, "电话=; 邮箱=a@b"},
		{`<p>Phone:</p><p>Welcome</p>`, "Phone="},
		{`<p>Name: X</p><div><p>Phone:</p><p>Contact us</p></div>`, "Name=X; Phone="},
		{`<div><p>Phone:</p><p>Contact us</p></div><div><p>Name: X</p></div>`, "Phone=; Name=X"},
		{`<div><p><b>Name:</b> X<p>Edit</div><div><p><b>Phone:</b><p>Contact us</div>`, "Name=X; Phone="},
		{`<p>Name: X</p><div><p>Phone:<p>555</div><div><p>Age:<p>28</div>`, "Name=X; Phone=555; Age=28"},
		{`<div><b>Name:</b> X</div><div><div>About:</div><div>Tea</div></div>`, "Name=X; About=Tea"},
		{`<p>Phone: Email: a@b`, "Phone=; Email=a@b"},
		{`<p><b>Phone:</b> <b>Email:</b> a@b`, "Phone=; Email=a@b"},
		{`<p>年龄：28<br>电话：<br>欢迎光临`, "年龄=28; 电话="},
		{`<ul><li>电话：<li>邮箱：a@b</ul>`, "电话=; 邮箱=a@b"},
		{`<ul><li>年龄：28<li><b>电话：</b><li>北京</ul>`, "年龄=28; 电话="},
		{`<p>年龄：28<p>电话：</p><div>版权所有</div>`, "年龄=28; 电话="},
		{`<span>年龄：28</span><span>电话：</span><span>北京</span>`, "年龄=28; 电话="},
		{`<div><span>Phone:</span><span></span><a>Edit</a></div>`, "Phone="},
		{`<div><div><div>Phone:</div><div></div></div><div>Welcome</div></div>`, "Phone="},
		{`<dl><dt>Phone<dt>Fax<dd><dt>Age<dd>28</dl>`, "Phone=; Fax=; Age=28"},
		{`<table><tr><td>Phone<td><td>Age<td>28<tr><th>Fax<th>Job<td>Cook</table>`, "Phone=; Age=28; Fax=; Job=Cook"},
		{`<table><tr><td>年龄：28<td>电话：<td>身高：170</table>`, "年龄=28; 电话=; 身高=170"},
		{`<table><tr><td>电话：<td>身高：170</table>`, "电话=; 身高=170"},
		{`<form>Age: <select><option>18</select></form><p>Age: 28`, "Age=28"},
	} {
		if got := describe(read(t, c[0])); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestFind(t *testing.T) {
	for _, c := range []struct{ markup, known, want string }{
		{`<p>Color: Dark Red Shoe Size: 9`, "color,Shoe size:", "Color=Dark Red"},
		{`<p>性别：男年龄：28岁`, "性别,年龄", "性别=男"},
		{`<p>实际年龄：30 年龄：28`, "年龄", "年龄=28"},
		{`<p>性别：男 实际年龄：30`, "年龄", ""},
		{`<p>List price: 5<p>List Price: 6`, "price", ""},
		{`<p><i>A title of so many words that it cannot be a label</i> <i>user: <a>li</a></i>`, "user", "user=li"},
		{`<p><i>A title of so many words that it cannot be a label</i> <i>hash: <a>5e</a> user: <a>li</a></i>`, "user", "user=li"},
		{`<p>A sentence of so many words that it cannot be a label for a user: li`, "user", ""},
		{`<p>ＩＳＢＮ：978`, "isbn", "ＩＳＢＮ=978"},
		{`<div><i>Age</i> 28</div>`, "Age", "Age=28"},
		{`<div><div>Age</div><div>28</div><div>Job</div><div>Cook</div></div>`, "Job,Age", "Job=Cook"},
		{`<div><p>Age</p><p>Job</p><p>Cook</p></div>`, "Age,Job", "Age="},
		{`<div><p class=a>Name<p class=b>Li<p class=a>Phone<p class=a>Age<p class=b>28</div>`, "Phone,Name", "Phone="},
		{`<p><i class=a>Phone</i><i class=a>Age</i><i class=b>28</i>`, "Phone", "Phone="},
		{`<p><b>Name</b> Li <b>Phone</b> <b>Age</b> 28`, "Phone", "Phone="},
		{`<p><b>Name</b> Li <b>Phone</b> <b>Age</b> 28`, "Name", "Name=Li"},
		{`<div><h4>Name</h4><p>Li</p><h4>Phone</h4><h4>Age</h4><p>28</p></div>`, "Phone,Name", "Phone="},
		{`<p><span>City</span><span>Reno</span></p><a>Edit</a>`, "City", "City=Reno"},
		{`<div><p>City</p><p>Reno</p><hr><p>Job</p><p>Cook</p><hr></div>`, "City,Job", "City=Reno"},
		{`<div><p>Name<p>Li<p>Phone<p>Age<p>28</div>`, "Phone,Name", "Phone="},
		{`<div><p>姓名<p>李<p>电话<p>年龄<p>28</div>`, "电话,姓名", "电话="},
		{`<div><p>Name<p>Li<p>Role<p>Author<p>Age<p>28</div>`, "Role,Name,Age", "Role=Author"},
		{`<div><p><i>Phone</i><p><i>Pet</i><i>Cat</i></div>`, "Phone", "Phone="},
		{`<p><i>Phone</i><i>Age</i><i>28</i>`, "Phone", "Phone="},
		{`<p><i>Name</i><i>Li</i><i>Phone</i><i>555</i><i>Age</i><i>28</i>`, "Phone", "Phone=555"},
		{`<p><b>Phone</b><br>555<br><b>Pet</b><br>Cat`, "Phone", "Phone=555"},
		{`<p><b>Phone</b><br><b>Age</b><br>28`, "Phone", "Phone="},
		{`<table><tr><td>Phone<td>Age<td>28</table>`, "Phone", "Phone="},
		{`<p><b>578</b><span>Followers</span><b>12</b><span>Posts</span>`, "Followers", "Followers=578"},
		{`<p>年龄 28岁<p>【年龄】29岁`, "年龄", "年龄=28岁; 年龄=29岁"},
		{`<ul><li>Price<li>Rating</ul><p>Price: 5`, "Price", "Price=5"},
		{`<dl><dt>Role<dd>Author<dt>Author<dd>Li</dl>`, "Author,Role", "Author=Li"},
		{`<table><tr><td>Name<td>City<tr><td>Li<td>Reno</table>`, "Name,City", "Name=Li"},
	} {
		labels := strings.Split(c.known, ",")
		if got := describe(read(t, c.markup, labels...).Find(labels[0])); got != c.want {
			t.Errorf("%s in %s\n got %s\nwant %s", labels[0], c.markup, got, c.want)
		}
	}
}

func TestValueKeepsItsMarkup(t *testing.T) {
	pairs := read(t, `<p><b>Site:</b> <a href="/a">a</a> <b>Photo:</b><img src="i"></p><dl><dt>Age<dd id="x">28</dl>`)
	for i, want := range []string{` <a href="/a">a</a>`, `<img src="i"/>`, `<dd id="x">28</dd>`} {
		if got := pairs[i].Value().HTML(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`<p>性　别：男 <b>Age</b>: 12:30<br><i>Age</i><dl><dt>a<dd>b</dl><table><tr><th>年龄<td>x: y<tr><td><td>:</table>`)
	f.Fuzz(func(t *testing.T, markup string) {
		describe(read(t, markup, "Age", "年龄"))
	})
}

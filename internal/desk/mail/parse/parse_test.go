package parse

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

func read(t *testing.T, text string) *Mail {
	t.Helper()
	m, err := Read(strings.NewReader(strings.ReplaceAll(text, "\n", "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func in(c *charmap.Charmap, text string) string {
	data, _ := c.NewEncoder().String(text)
	return data
}

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestRussianMailIsReadWhateverItsLabel(t *testing.T) {
	for _, text := range []string{"Не работает принтер", "Прошу выдать доступ к папке отдела кадров", "Спасибо",
		"СРОЧНО НУЖНА ПОМОЩЬ"} {
		for name, data := range map[string]string{
			"windows-1251": in(charmap.Windows1251, text), "koi8-r": in(charmap.KOI8R, text), "utf-8": text,
		} {
			labels := []string{name, "x-unknown", "us-ascii", "iso-8859-1", "utf-8", "koi8-r", "windows-1251"}
			if text == strings.ToUpper(text) {
				labels = labels[:1]
			}
			for _, label := range labels {
				word := "=?" + label + "?B?" + b64(data) + "?="
				m := read(t, "From: "+word+" <Ivan@Example.RU>\nSubject: "+word+"\nContent-Type: text/plain; charset="+
					label+"\n\n"+data)
				if m.Subject != text || m.Text != text || m.Name != text || m.From != "ivan@example.ru" {
					t.Errorf("%s labelled %s: subject %q, name %q, text %q", name, label, m.Subject, m.Name, m.Text)
				}
			}
			if m := read(t, "From: a@b.ru\nSubject: "+data+"\n\n"+data); text != strings.ToUpper(text) &&
				(m.Subject != text || m.Text != text) {
				t.Errorf("%s with no label: %q, %q", name, m.Subject, m.Text)
			}
		}
	}
	for label, c := range map[string]*charmap.Charmap{
		"iso-8859-1": charmap.ISO8859_1, "x-unknown": charmap.ISO8859_1, "iso-8859-2": charmap.ISO8859_2,
	} {
		const text = "Grüße aus Köln, größer"
		if m := read(t, "Content-Type: text/plain; charset="+label+"\n\n"+in(c, text)); m.Text != text {
			t.Errorf("%s: %q", label, m.Text)
		}
	}
	if m := read(t,
		"Content-Type: text/plain; charset=cp866\n\n"+in(charmap.CodePage866, "Привет")); m.Text != "Привет" {
		t.Errorf("cp866: %q", m.Text)
	}
}

func TestFileNamesAsProgramsWriteThem(t *testing.T) {
	for _, parameter := range []string{
		`filename="Отчёт за май.txt"`, `filename=Отчёт за май.txt`,
		`filename="` + in(charmap.Windows1251, "Отчёт за май.txt") + `"`,
		`filename="=?koi8-r?B?` + b64(in(charmap.KOI8R, "Отчёт за май.txt")) + `?="`,
		`filename*=windows-1251''%CE%F2%F7%B8%F2%20%E7%E0%20%EC%E0%E9.txt`,
		"filename*0*=utf-8''%D0%9E%D1%82%D1%87%D1%91%D1%82%20;\n filename*1*=%D0%B7%D0%B0%20%D0%BC%D0%B0%D0%B9.txt",
	} {
		m := read(
			t, "Content-Type: multipart/mixed; boundary=--=_b\n\n----=_b\n\nHello\n----=_b\nContent-Type: "+
				"text/plain; charset=koi8-r\n"+
				"Content-Transfer-Encoding: BASE64\nContent-Disposition: attachment; "+parameter+"\n\n"+b64("\xf0\xd2")+
				"\n----=_b--\n")
		if len(m.Files) != 1 || m.Files[0].Name != "Отчёт за май.txt" || string(m.Files[0].Data) != "\xf0\xd2" ||
			m.Text != "Hello" || m.Damaged {
			t.Errorf("%s: %+v, text %q", parameter, m.Files, m.Text)
		}
	}
}

func TestOnlyATrailingQuoteIsFolded(t *testing.T) {
	const inline = "Hi,\n\nOn Monday Ann wrote:\n> Which floor?\nThe third.\n> Which room?\n301."
	for text, want := range map[string]string{
		"Yes.\n\nOn Mon, 2 May 2030 at 10:00, Desk <d@example.com>\nwrote:\n\n> Is it on?\n>\n> Ann":  "Yes.",
		"Да.\n\nпн, 2 мая 2030 г. в 10:00, Desk <d@example.com>:\n> Включён?\n\n-- \nИван":            "Да.\n\n-- \nИван",
		"Да.\n\n________________\nОт: Desk\nОтправлено: 2 мая\nКому: Иван\nТема: Принтер\n\nВключён?": "Да.",
		"Yes.\n\n-----Original Message-----\nFrom: Desk\n\nIs it on?":                                 "Yes.",
		"It says:\n> paper jam":             "It says:",
		inline + "\n> Regards\n> Ann":       inline,
		inline:                              "",
		"> Only a quote":                    "",
		"On Monday Ann wrote:\n> Is it on?": "",
		"> Is it on?\n\nYes.":               "",
		"From: Monday\nto Friday it fails.": "",
		"My answers are below.\n\nFrom: Desk\nSent: Monday\nSubject: Printer\n\nWhich floor? THIRD":    "",
		"Hi\n-----Original Message-----\n> Which floor?\nThe third.":                                   "",
		"Look.\n\n---------- Forwarded message ---------\nFrom: Bank\nDate: Monday\nSubject: Pay\n\nx": "",
	} {
		fresh, quote := Fold(text)
		if want == "" && (fresh != text || quote != "") || want != "" && fresh != want {
			t.Errorf("%q gives %q and %q", text, fresh, quote)
		}
		if len(strings.Fields(fresh+" "+quote)) != len(strings.Fields(text)) {
			t.Errorf("%q has lost words: %q and %q", text, fresh, quote)
		}
	}
}

func TestHTMLRunsNothingAndLoadsNothing(t *testing.T) {
	m := read(t, `Content-Type: text/html

<html><head><title>T</title><style>p{background:url(http://x.example/a)}</style><link rel=stylesheet href=http://x.example/b><base href="http://x.example/"></head>
<body background="http://x.example/c" onload="go()"><p style="background:url(http://x.example/d)">It   is <b>broken</b>:<img src="cid:a%40b" onerror="go()"><img src="cid:none">
<img src="http://x.example/e" srcset="http://x.example/f"><img src="//x.example/g"><img src="/api/v1/logout"></p><script>go()</script><svg><image href="http://x.example/h"/></svg>
<iframe src="http://x.example/i"></iframe><video poster="http://x.example/j"></video><form action="http://x.example/k"></form><meta http-equiv=refresh content="0;http://x.example/l">
<div><a href="javascript:go()">one</a> <a href="https://docs.example/p">two</a></div><div>On Monday Ann wrote:</div><blockquote><p>Is it &lt;on&gt;?</p></blockquote>`)
	clean := Sanitise(m.HTML, func(id string) string { return map[string]string{"a@b": "7"}[id] })
	for _, banned := range []string{"x.example", "go()", "logout", "style", "cid:none"} {
		if strings.Contains(clean, banned) {
			t.Errorf("%q is left in %s", banned, clean)
		}
	}
	for _, kept := range []string{`<img src="cid:7">`, "<b>broken</b>", `href="https://docs.example/p"`, "noreferrer"} {
		if !strings.Contains(clean, kept) {
			t.Errorf("%q is missing in %s", kept, clean)
		}
	}
	if fresh, quote := Fold(m.Text); fresh != "It is broken:\n\none two (https://docs.example/p)" ||
		quote != "On Monday Ann wrote:\n> Is it <on>?" {
		t.Errorf("the text is %q and %q", fresh, quote)
	}
}

func TestOnlyTheTrustedServersVerdictCounts(t *testing.T) {
	const pass = "mx.example; dmarc=pass header.from=acme.example"
	for _, c := range []struct {
		trusted string
		want    Verdict
		fields  []string
	}{
		{"mx.example", Verified, []string{pass}},
		{"", Unverified, []string{pass}},
		{"other.example", Unverified, []string{pass}},
		{"", Forged, []string{"mx.example; spf=pass smtp.mailfrom=evil.example; dmarc=fail (p=none) " +
			"header.from=acme.example", pass}},
		{"mx.example", Unverified, []string{"mx.example; spf=none", pass}},
		{"mx.example", Unverified,
			[]string{"mx.example; dkim=pass header.d=evil.example; spf=pass smtp.mailfrom=x@notacme.example"}},
		{"mx.example", Unverified,
			[]string{`mx.example; spf=none (a; dmarc=pass (b)) smtp.mailfrom="x; dmarc=pass "@evil.example`}},
		{"mx.example", Unverified, []string{"mx.example; dmarc=pass header.from=evil.example"}},
		{"mx.example", Verified,
			[]string{"MX.example 1; spf=fail smtp.mailfrom=acme.example; dkim=pass header.i=@acme.example"}},
		{"mx.example", Forged, []string{"mx.example; spf=fail smtp.mailfrom=ann@acme.example"}},
		{Microsoft365,
			Verified, []string{"spf=pass (sender IP is 192.0.2.1) smtp.mailfrom=acme.example; dmarc=pass action=none " +
				"header.from=acme.example;compauth=pass"}},
	} {
		m := read(t, "Authentication-Results: "+strings.Join(c.fields,
			"\nAuthentication-Results: ")+"\nFrom: ann@acme.example\n\nx")
		if got := m.Verdict(c.trusted); got != c.want {
			t.Errorf("%q, trusting %q: %d, want %d", c.fields, c.trusted, got, c.want)
		}
	}
}

func TestSenders(t *testing.T) {
	for field, want := range map[string]string{
		"Doe, Ann <ann@a.example>":             "ann@a.example",
		`"boss@a.example" <eve@b.example>`:     "eve@b.example",
		"ann@a.example (Ann)":                  "ann@a.example",
		"ann@a.example, eve@b.example":         "",
		"ann@a.example\nFrom: eve@b.example":   "",
		"<boss@a.example> <eve@b.example>":     "",
		"=?utf-8?Q?boss=40a.example?= nothing": "",
	} {
		if m := read(t, "\uFEFFFrom x Mon May 2\nFrom: "+field+"\n\nx"); m.From != want {
			t.Errorf("%s: %q", field, m.From)
		}
	}
}

func TestFlowedTextIsJoined(t *testing.T) {
	m := read(t, "Content-Type: text/plain; format=flowed\n\nOne long \nline.\n> A long \n> quote.\n-- \nAnn")
	if m.Text != "One long line.\n> A long quote.\n-- \nAnn" {
		t.Errorf("%q", m.Text)
	}
}

func TestShapesThatWouldTakeTooMuchAreCutShort(t *testing.T) {
	const head = "From: a@b.example\r\nContent-Type: multipart/mixed; boundary=b0\r\n\r\n--b0\r\n\r\nHello\r\n"
	var nested strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&nested, "--b%d\r\nContent-Type: multipart/mixed; boundary=b%d\r\n\r\n", i, i+1)
	}
	for name, rest := range map[string]string{"nested": nested.String(),
		"header": "--b0\r\n" + strings.Repeat("a: b\r\n", 1<<20),
		"parts":  strings.Repeat("--b0\r\nContent-Type: image/png\r\n\r\nx\r\n", 5000),
		"cut":    "--b0\r\nContent-Type: image/png\r\n\r\nx"} {
		m, err := Read(strings.NewReader(head + rest))
		if err != nil || m.Text != "Hello" || !m.Damaged || len(m.Files) > maxParts {
			t.Errorf("%s: %v, %q, damaged %v, %d files", name, err, m.Text, m.Damaged, len(m.Files))
		}
	}
}

func TestMangledMailGivesValidText(t *testing.T) {
	whole := []byte("From: =?koi8-r?B?6dfBzg==?= <a@b.ru>\r\nSubject: =?utf-8?Q?=D0=94?=\r\nReferences: " +
		"<a@b>\r\nContent-Type: multipart/alternative; boundary=\"b\"\r\n\r\n" +
		"--b\r\nContent-Type: text/plain; format=flowed; charset=utf-16\r\n\r\n> a \r\nb\r\n--b\r\nContent-Type: " +
		"text/html; name*=x''%FF\r\n\r\n<a href=http://a>b</a>\r\n--b--\r\n")
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		data := bytes.Clone(whole)
		for range 1 + random.IntN(4) {
			data[random.IntN(len(data))] = "\x00\xff\r\n\";=<>: "[random.IntN(11)]
		}
		m, _ := Read(bytes.NewReader(data))
		fresh, quote := Fold(m.Text)
		if all := m.Subject + m.Name + m.From + fresh + quote + m.HTML; !utf8.ValidString(all) ||
			strings.Contains(all, "\x00") {
			t.Fatalf("%q gives %q", data, all)
		}
	}
}

func TestOutlooksPictureMarksBecomeFileNames(t *testing.T) {
	m, err := Read(strings.NewReader("Content-Type: multipart/related; boundary=b\r\n\r\n--b\r\n\r\n" +
		"See [cid:image001.png@01DA] and [cid:gone]\r\n--b\r\nContent-Type: image/png; name=image001.png\r\n" +
		"Content-ID: <image001.png@01DA>\r\n\r\nx\r\n--b--\r\n"))
	if err != nil || m.Text != "See [image001.png] and [cid:gone]" {
		t.Errorf("got %q, %v", m.Text, err)
	}
}

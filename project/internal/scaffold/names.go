package scaffold

import (
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const maxNameLength = 60

var (
	notInName       = regexp.MustCompile(`[^\p{L}\p{N}_-]+`)
	notInIdentifier = regexp.MustCompile(`[^a-z0-9]+`)
	wordStart       = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	accent          = regexp.MustCompile(`\p{Mn}`)

	// glossary names the fields for common Chinese headers, since protobuf takes only ASCII names.
	glossary = map[string]string{
		"编号": "id", "标题": "title", "名称": "name", "姓名": "name", "简介": "description", "描述": "description",
		"内容": "content", "正文": "body", "作者": "author", "up主": "uploader", "标签": "tags", "分类": "category",
		"分区": "category", "类型": "kind", "链接": "url", "日期": "date", "时间": "time", "上传日期": "upload_date",
		"发布时间": "publish_time", "价格": "price", "数量": "quantity", "金额": "amount", "城市": "city", "播放量": "views",
		"点赞量": "likes", "收藏量": "favorites", "分享量": "shares", "评论量": "comments", "弹幕量": "danmaku", "投币量": "coins",
	}
	// reserved are the words that CEL does not take as field names.
	reserved = strings.Fields("as break const continue else false for function if import in let loop namespace null package return true var void while")
)

// identifier returns a protobuf field name for the position'th column.
func identifier(column string, position int) string {
	if known := glossary[strings.ToLower(column)]; known != "" {
		return known
	}
	name := wordStart.ReplaceAllString(accent.ReplaceAllString(norm.NFKD.String(column), ""), "${1}_$2")
	switch name = strings.Trim(notInIdentifier.ReplaceAllString(strings.ToLower(name), "_"), "_"); {
	case name == "":
		return "column_" + strconv.Itoa(position+1)
	case name[0] <= '9':
		return "column_" + name
	}
	return name
}

func messageName(name string) string {
	var camel string
	for word := range strings.SplitSeq(identifier(name, 0), "_") {
		camel += strings.ToUpper(word[:1]) + word[1:]
	}
	if strings.HasPrefix(camel, "Column") {
		return "Row"
	}
	return camel
}

// names hands out names that differ in more than case and underscores, as protobuf's JSON names must.
type names map[string]bool

func (taken names) claim(name string) string {
	for n, base := 2, name; taken[fold(name)]; n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	taken[fold(name)] = true
	return name
}

func fold(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

package analysis_test

import (
	"fmt"
	"log"

	"github.com/winnow-project/winnow/index/analysis"
)

func Example() {
	for _, name := range []string{analysis.Standard, analysis.English, analysis.Chinese} {
		analyzer, err := analysis.New(name, analysis.Options{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print(name, ":")
		for _, term := range analyzer.Analyze("The Cat’s ＲＴＸ４０９０ 城市圖書館🐱") {
			fmt.Printf(" %s@%d", term.Text, term.Position)
		}
		fmt.Println()
	}
	// Output:
	// standard: the@0 cat's@1 rtx4090@2 城市@3 市圖@4 圖書@5 書館@6 館@7 🐱@8
	// english: cat@1 rtx4090@2 城市@3 市圖@4 圖書@5 書館@6 館@7 🐱@8
	// chinese: the@0 cat's@1 rtx4090@2 城市@3 图书@5 图书馆@5 书馆@6 🐱@8
}

func ExampleAnalyzer_Highlight() {
	analyzer, err := analysis.New(analysis.Chinese, analysis.Options{})
	if err != nil {
		log.Fatal(err)
	}
	text := "周末去了城市圖書館新館"
	query := analyzer.Query("市图书", analysis.MatchPhrase)
	for _, span := range analyzer.Highlight(text, query, analysis.MatchPhrase) {
		fmt.Println(text[span.Start:span.End])
	}
	// Output: 市圖書
}

package explain_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/explain"
)

func TestVaryingTextIsFoundWithoutAPattern(t *testing.T) {
	top, rest := words("top", 300), words("rest", 2500)
	firsts, lasts := []string{"Ada", "Bo", "Chidi", "Émile"}, []string{"Arden", "Brook", "van der Meer", "Ng", "O'Hara"}
	person := func(i int) string { return firsts[i/len(lasts)%len(firsts)] + " " + lasts[i%len(lasts)] }
	for name, prompt := range map[string]func(who string, i int) string{
		"a line":            func(who string, _ int) string { return top + "\nThe customer is " + who + ".\n" + rest },
		"a sentence":        func(who string, _ int) string { return top + ". You are helping " + who + ". Be kind." + rest },
		"inside a long run": func(who string, _ int) string { return top + " for " + who + " please" + rest },
		"the first words":   func(who string, _ int) string { return who + " is the customer today.\n" + top + rest },
		"a line of its own": func(who string, _ int) string { return top + "\nCustomer:\n" + who + "\n" + rest },
		"JSON": func(who string, _ int) string {
			return top + "\n" + `{"name":"` + who + `","plan":"pro"}` + "\n" + rest
		},
		"two places": func(who string, i int) string {
			return "Name: " + who + "\n" + top + fmt.Sprintf("\nAccount number %d\n", 7919*i) + rest
		},
		"a name and a time": func(who string, i int) string {
			return fmt.Sprintf("Opened 2026-12-01T09:%02d:00Z\n", i) + top + "\nName: " + who + "\n" + rest
		},
		"several lines": func(who string, i int) string {
			return top + "\n<profile>\n" + who + "\n" + words(who, 5+i%3) + "\n" + words(who+"2", 4) + "\n</profile>\n" + rest
		},
		"Japanese": func(_ string, i int) string {
			name := string([]rune("山田佐藤鈴木高橋伊東渡辺中村小林加古吉川松本")[i : i+2])
			return top + "\nお客様の名前は" + name + "です。\n" + rest
		},
	} {
		t.Run(name, func(t *testing.T) {
			var lines []line
			for i := range 20 {
				for turn := range 2 {
					input := append([]object{say("developer", prompt(person(i), i))}, chatTurns(person(i), 0, turn)...)
					lines = append(lines, line{at: time.Duration(2*i+turn) * 20 * time.Second, body: body(input...)})
				}
			}
			log, report := verified(t, nil, lines)
			f := report.Findings[0]
			require.NotNil(t, f.Varying)
			assert.True(t, f.Varying.PerConversation)
			fixed := f.Varying.Pattern.ReplaceAllString(prompt(person(0), 0), "")
			assert.Greater(t, len(fixed), len(top+rest)-150, "little else is moved")
			for i := range 20 {
				assert.True(t, fixed == f.Varying.Pattern.ReplaceAllString(prompt(person(i), i), ""), "%s leaves %s", f.Varying.Pattern,
					person(i))
			}
			require.Contains(t, f.Try, "move_after_system=")
			assert.Greater(t, savingOf(t, log, f.Try), 0.9*float64(f.Avoidable))
		})
	}
}

func TestTextThatVariesWithinAConversationGoesToTheEnd(t *testing.T) {
	_, report := verified(t, nil, traffic(func(name string, turn int) object {
		system := say("developer", fmt.Sprintf("Items in the basket: %d\n%s", turn*7+len(name), preambleText))
		return body(append([]object{system}, chatTurns(name, 0, turn)...)...)
	}, 6, true))
	f := report.Findings[0]
	assert.False(t, f.Varying.PerConversation)
	assert.Equal(t, "move_to_end=Items in the basket: .*", f.Try)
}

func TestRetrievedContextAheadOfTheHistoryGoesToTheEnd(t *testing.T) {
	_, report := verified(t, nil, traffic(func(name string, turn int) object {
		context := say("developer", "Context:\n"+words(fmt.Sprint(name, turn), 300)+"\n"+words(fmt.Sprint(turn, name), 300))
		return body(append([]object{preamble, context}, chatTurns(name, 0, turn)...)...)
	}, 6, true))
	f := report.Findings[0]
	assert.Equal(t, `move_to_end=Context:\n (?s:.*)`, f.Try)
	assert.Less(t, f.Avoidable, 0.9*f.Cost, "the context itself is new each time")
}

func TestAPatternThatQuotesThePromptIsShownOnlyWhenAsked(t *testing.T) {
	log := open(t, nil, true, traffic(func(name string, turn int) object {
		return body(say("developer", fmt.Sprintf("Secret plan of %s%d\n%s", name, turn, preambleText)), question(fmt.Sprint(name, turn)))
	}, 4, false))
	_, report := explainWith(t, explain.New(explain.Options{}), log)
	require.NoError(t, explain.Verify(t.Context(), log, report))
	assert.Positive(t, report.Findings[0].Saving)
	assert.Empty(t, report.Findings[0].Try)
}

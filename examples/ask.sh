#!/bin/sh
# A stand-in for an application's tests: ten questions about one long list.
# With an argument, it breaks the cache by putting the time ahead of the list.
set -eu
list=$(seq -s , 700)
for n in 0 1 2 3 4 5 6 7 8 9; do
	curl -sSf -o /dev/null "$OPENAI_BASE_URL/responses" -H 'Content-Type: application/json' -d @- <<-JSON
		{"model": "gpt-5.6", "input": [
			{"role": "developer", "content": "${1:+It is $(date +%H:%M). }$list"},
			{"role": "user", "content": "Is $n in the list?"}]}
	JSON
done

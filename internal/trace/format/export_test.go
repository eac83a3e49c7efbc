package format

// What the tests reach into. They stand outside the package, since they read through package trace.
var (
	AppendIDs, AppendPlainIDs = appendIDs, appendPlainIDs
	HasPlaceholder            = hasPlaceholder
	ParseTime                 = parseTime
)

const RepeatWindow = duplicateWindow

func Placeholders() (texts []string) {
	for _, group := range placeholders {
		texts = append(texts, group.texts...)
	}
	return texts
}

package spelling

import "regexp"

var (
	// A spreadsheet takes text that starts with - or = for a formula, and writes these in the user's language.
	formulaError = regexp.MustCompile(`^#(?:N/A|NV|DIV/0!|(?:NAME|NOME?|NAAM|¿NOMBRE|ИМЯ)\?|¡?(?:VALUE|VALEUR|VALOR|WERT|REF|BEZUG|NUM|ZAHL|NULL|SPILL)!)$`)
	roundedID    = regexp.MustCompile(`^[1-9](?:[.,]\d{1,5})?E\+[1-3]\d$`)

	errFormulaID = &Error{Cause: "is a spreadsheet's error, not an id", Fix: "export the file again, without opening it in a spreadsheet"}
	errRoundedID = &Error{Cause: "is an id that a spreadsheet has rounded", Fix: errFormulaID.Fix}
)

// CheckID refuses what a spreadsheet leaves of an id that it has damaged. Different rows would share it.
func CheckID(id []byte) error {
	const shortestRounded = len("1E+11")
	switch {
	case len(id) > 0 && id[0] == '#' && formulaError.Match(id):
		return errFormulaID
	case len(id) >= shortestRounded && id[len(id)-len("+11")] == '+' && roundedID.Match(id):
		return errRoundedID
	}
	return nil
}

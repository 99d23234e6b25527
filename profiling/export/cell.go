package export

// SpreadsheetText returns a CSV cell in a form that a spreadsheet shows as text.
func SpreadsheetText(cell string) string {
	if isFormula(cell) {
		return "'" + cell
	}
	return cell
}

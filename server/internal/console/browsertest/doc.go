// Package browsertest tests the console in headless Chromium, against `winnow serve` as users run it.
//
// The tests skip if they find no Chromium, unless WINNOW_REQUIRE_BROWSER is set. WINNOW_CHROMIUM names the
// browser's program, and WINNOW_BINARY a winnow to use instead of building one. -screenshots FOLDER saves each page.
package browsertest

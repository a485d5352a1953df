package resaved

import "testing"

func TestWhatASpreadsheetDoesIsNoEdit(t *testing.T) {
	for _, pair := range [][2]string{
		{"007", "7"}, {"1.50", "1.5"}, {"1.5", "1,5"}, {"1,50", "1,5"}, {"1000", "1,000"}, {"1e3", "1.00E+03"}, {"+15551234", "15551234"},
		{"123456789012345678", "1.23457E+17"}, {"123456789012345678", "1.23456789012346E+017"}, {"123456789012345678", "123456789012345000"},
		{"0.123456789012", "0.123456789"}, {"50%", "50.00%"}, {"$5", "$5.00"},
		{"true", "TRUE"}, {"false", "FALSCH"},
		{"2024-01-02", "1/2/2024"}, {"2024-01-02", "02.01.24"}, {"01/02/2024", "1/2/24"}, {"2024-01-02T10:30:45", "1/2/2024 10:30"},
		{"1-2", "2-Jan"}, {"March 5, 2024", "5-Mar-24"}, {"13:05", "01:05:00 PM"},
		{"=SUM(A1)", "'=SUM(A1)"}, {"- a dash", "#NAME?"}, {"a\r\nb ", "a\nb"},
		{"café", "cafÃ©"}, {"it’s", "itâ€™s"}, {"voilà", "voilÃ\u00a0"},
	} {
		if !Same(pair[0], pair[1]) {
			t.Errorf("%q saved as %q counts as an edit", pair[0], pair[1])
		}
	}
}

func TestWhatAPersonDoesIsAnEdit(t *testing.T) {
	for _, pair := range [][2]string{
		{"bug", "Bug"}, {"bug", ""}, {"", "0"}, {"0", ""}, {"0", "false"}, {"true", "false"}, {"5", "-5"}, {"0.87", "0.9"}, {"50", "50%"},
		{"1.500", "1500"}, {"1500", "1.500"}, {"1.2", "2.1"}, {"5551234561", "5551234560"}, {"123456789012345678", "123456789012345679"},
		{"2024-01-02", "2024-02-01"}, {"1/2/2024", "2/1/2024"}, {"10:30", "10:31"}, {"10:30:15", "10:30:00"}, {"=1+1", "2"},
		{"cafÃ©", "café"}, {"é", "éé"}, {"好", "很不好"},
	} {
		if Same(pair[0], pair[1]) {
			t.Errorf("%q changed to %q counts as no edit", pair[0], pair[1])
		}
	}
}

func TestProseIsWhatNoSpreadsheetChanges(t *testing.T) {
	for text, want := range map[string]bool{"Where is card 2?": true, "A-17": true, "": false, "007": false, "1E+17": false, "2-Jan": false, "TRUE": false} {
		if IsProse(text) != want {
			t.Errorf("IsProse(%q) = %t", text, !want)
		}
	}
}

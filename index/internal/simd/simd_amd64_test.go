package simd

import "testing"

func TestNarrowerFormsAgreeToo(t *testing.T) {
	defer func(had bool) { hasVBMI = had }(hasVBMI)
	hasVBMI = false
	TestUnpackingAgreesWithPortable(t)
	TestLocateAgreesWithPortable(t)
	TestMergeGivesTheUnion(t)
}

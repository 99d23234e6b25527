// Package transforms holds Winnow's jobs as Beam transforms, for any pipeline on any runner: [BuildIndex],
// [ComputeAudiences] and [FollowJourneys]. Plan a job before the pipeline runs, and publish it afterwards.
//
// Elements are small descriptors, and bulk data stays in files that every worker must reach. So DoFns are registered
// for calls by reflection: the generic registrations would gain nothing, and take many seconds to compile.
package transforms

package project

import "github.com/winnow-project/winnow/pipelines"

// runner completes a chosen runner with the project's settings.
func (a *App) runner(chosen pipelines.Runner) pipelines.Runner {
	chosen.Settings, chosen.Report = a.Project.RunnerSettings(), a.Report
	return chosen
}

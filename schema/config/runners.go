package config

import "slices"

// Runners holds the settings of the runners that work on other machines.
type Runners struct {
	Flink    JobServer `yaml:"flink"`
	Spark    JobServer `yaml:"spark"`
	Dataflow Dataflow  `yaml:"dataflow"`
}

// JobServer says how to reach Beam's job server for Flink or Spark, and how the cluster starts workers:
// by one of Command, Image and Pool. With none, the launching process does the work.
type JobServer struct {
	// Endpoint is the job server's host:port.
	Endpoint string `yaml:"endpoint"`
	// Command and Env start a worker as a process.
	Command string            `yaml:"command"`
	Env     map[string]string `yaml:"env"`
	// Image starts a worker as a container.
	Image string `yaml:"image"`
	// Pool is the host:port of a Beam worker pool.
	Pool string `yaml:"pool"`
	// WorkerBinary is the executable that is sent with the job.
	WorkerBinary string `yaml:"worker_binary"`
	// Processor is the workers': amd64, the default, or arm64.
	Processor string `yaml:"processor"`
	// Staging is where a build puts its export of the table for the workers.
	Staging string `yaml:"staging"`
	// Shared lists the local folders that every worker sees at the same path.
	Shared []string `yaml:"shared"`
	// Options are Beam pipeline options of the runner, such as sdk_worker_parallelism.
	Options map[string]string `yaml:"options"`
}

// Dataflow says where Google Cloud Dataflow runs a job.
type Dataflow struct {
	Project string `yaml:"project"`
	Region  string `yaml:"region"`
	// Staging is a gs:// folder for the worker binary, the graph, Dataflow's temporary files and builds' exports.
	Staging      string `yaml:"staging"`
	Image        string `yaml:"image"`
	WorkerBinary string `yaml:"worker_binary"`

	MachineType    string            `yaml:"machine_type"`
	DiskGB         int64             `yaml:"disk_gb"`
	ServiceAccount string            `yaml:"service_account"`
	Subnetwork     string            `yaml:"subnetwork"`
	PrivateIPs     bool              `yaml:"private_ips"`
	Labels         map[string]string `yaml:"labels"`
	// Endpoint replaces the URL of Dataflow's API.
	Endpoint string `yaml:"endpoint"`
}

// RunnerSettings returns the runners section with its paths made absolute.
func (p *Project) RunnerSettings() Runners {
	settings := p.Runners
	paths := []*string{&settings.Dataflow.WorkerBinary}
	for _, server := range []*JobServer{&settings.Flink, &settings.Spark} {
		paths = append(paths, &server.WorkerBinary, &server.Staging)
		server.Shared = slices.Clone(server.Shared)
		for i := range server.Shared {
			paths = append(paths, &server.Shared[i])
		}
	}
	for _, path := range paths {
		if *path != "" {
			*path = p.Resolve(*path)
		}
	}
	return settings
}

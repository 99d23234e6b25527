package pipelines

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/winnow-project/winnow/schema/config"
)

func TestExportsGoApartFromThePackages(t *testing.T) {
	spark := func(staging string) Runner {
		return Runner{Name: "spark", Settings: config.Runners{Spark: config.JobServer{Command: "winnow", Staging: staging, Shared: []string{"/mnt"}}}}
	}
	dataflow := Runner{Name: "dataflow", Settings: config.Runners{Dataflow: config.Dataflow{
		Project: "shop", Region: "europe-west1", Image: "winnow", Staging: "gs://private/jobs", WorkerBinary: executableFor(t, elf.EM_X86_64),
	}}}
	for name, c := range map[string]struct {
		runner           Runner
		out, want, error string
	}{
		"local runner":         {Runner{}, "gs://shop/index", "", ""},
		"work in this process": {Runner{Name: "flink"}, "gs://shop/index", "", ""},
		"none set":             {spark(""), "gs://shop/index", "", "staging is missing"},
		"another bucket":       {spark("s3://shop-private"), "s3://shop/index", "s3://shop-private/winnow-exports", ""},
		"the same bucket":      {spark("s3://shop/staging"), "s3://shop/index", "", "where the packages are published"},
		"a shared folder":      {spark("/mnt/staging"), "/mnt/index", "/mnt/staging/winnow-exports", ""},
		"among the packages":   {spark("/mnt/index"), "/mnt/index", "", "where the packages are published"},
		"not shared":           {spark("/home/x"), "/mnt/index", "", "is a local path"},
		"dataflow":             {dataflow, "gs://shop/index", "gs://private/jobs/winnow-exports", ""},
		"dataflow, one bucket": {dataflow, "gs://private/index", "", "where the packages are published"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := c.runner.ExportsFolder(c.out)
			if c.error != "" {
				wantMessage(t, err, c.error)
			} else if err != nil || got != c.want {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}

// executableFor writes the header of a Linux executable.
func executableFor(t *testing.T, machine elf.Machine) string {
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT)}
	copy(header.Ident[:], append([]byte(elf.ELFMAG), byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)))
	data, err := binary.Append(nil, binary.LittleEndian, header)
	path := filepath.Join(t.TempDir(), "winnow")
	if err == nil {
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAWorkerBinaryMustFitTheWorkersProcessor(t *testing.T) {
	amd, arm := executableFor(t, elf.EM_X86_64), executableFor(t, elf.EM_AARCH64)
	flink := func(binary, processor string) error {
		return Runner{Name: "flink", Settings: config.Runners{Flink: config.JobServer{Image: "winnow", WorkerBinary: binary, Processor: processor}}}.Check()
	}
	dataflow := func(binary, machine string) error {
		return Runner{Name: "dataflow", Settings: config.Runners{Dataflow: config.Dataflow{
			Project: "shop", Region: "europe-west1", Image: "winnow", Staging: "gs://private", WorkerBinary: binary, MachineType: machine,
		}}}.Check()
	}
	wantMessage(t, flink(arm, ""), "built for the processor arm64, and the workers have amd64", "set processor")
	wantMessage(t, flink(amd, "arm46"), "runners.flink.processor", "arm64")
	wantMessage(t, dataflow(arm, ""), "the workers have amd64", "machine_type")
	wantMessage(t, dataflow(amd, "t2a-standard-4"), "the workers have arm64")
	for i, err := range []error{flink(amd, ""), flink(arm, "arm64"), dataflow(amd, "t2d-standard-4"), dataflow(amd, "a2-highgpu-1g"), dataflow(arm, "c4a-highmem-8")} {
		if err != nil {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

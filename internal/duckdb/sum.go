package duckdb

/*
#include <stdint.h>

// DuckDB's Go bindings leave out aggregate functions. All of these handles are pointers.
void *duckdb_create_aggregate_function(void);
void duckdb_destroy_aggregate_function(void **function);
void duckdb_aggregate_function_set_name(void *function, const char *name);
void duckdb_aggregate_function_add_parameter(void *function, void *type);
void duckdb_aggregate_function_set_return_type(void *function, void *type);
void duckdb_aggregate_function_set_functions(void *function, void *size, void *init, void *update, void *combine, void *finalize);
void duckdb_aggregate_function_set_destructor(void *function, void *destroy);
int duckdb_register_aggregate_function(void *connection, void *function);

uint64_t winnowSumSize(void *info);
void winnowSumInit(void *info, void *state);
void winnowSumUpdate(void *info, void *input, void *states);
void winnowSumCombine(void *info, void *sources, void *targets, uint64_t count);
void winnowSumFinalize(void *info, void *states, void *result, uint64_t count, uint64_t offset);
void winnowSumDestroy(void *states, uint64_t count);
*/
import "C"

import (
	"errors"
	"runtime/cgo"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/winnow-project/winnow/internal/floatsum"
)

// ExactSum names an aggregate of DOUBLE whose result, unlike that of sum, does not depend on the order of the rows.
const ExactSum = "winnow_exact_sum"

// ProvideExactSum adds the function ExactSum to the database.
func (db *DB) ProvideExactSum() error {
	var connection capi.Connection
	if capi.Connect(db.database, &connection) == capi.StateError {
		return errors.New("cannot connect to DuckDB")
	}
	defer capi.Disconnect(&connection)
	double := capi.CreateLogicalType(capi.TypeDouble)
	defer capi.DestroyLogicalType(&double)
	function := C.duckdb_create_aggregate_function()
	defer C.duckdb_destroy_aggregate_function(&function)
	name := []byte(ExactSum + "\x00")
	C.duckdb_aggregate_function_set_name(function, (*C.char)(unsafe.Pointer(&name[0])))
	C.duckdb_aggregate_function_add_parameter(function, double.Ptr)
	C.duckdb_aggregate_function_set_return_type(function, double.Ptr)
	C.duckdb_aggregate_function_set_functions(function, C.winnowSumSize, C.winnowSumInit, C.winnowSumUpdate, C.winnowSumCombine, C.winnowSumFinalize)
	C.duckdb_aggregate_function_set_destructor(function, C.winnowSumDestroy)
	if C.duckdb_register_aggregate_function(connection.Ptr, function) != 0 {
		return errors.New("DuckDB does not accept the function " + ExactSum)
	}
	return nil
}

// sumState lies in DuckDB's memory.
type sumState struct {
	floatsum.Sum
	hasValue bool
	more     cgo.Handle // 0, or that of a *[]float64 of leftovers
}

func (s *sumState) add(x float64) {
	s.hasValue = true
	leftover := s.Add(x)
	if leftover == 0 {
		return
	}
	if s.more == 0 {
		s.more = cgo.NewHandle(new([]float64))
	}
	leftovers := s.more.Value().(*[]float64)
	*leftovers = append(*leftovers, leftover)
}

func (s *sumState) leftovers() []float64 {
	if s.more == 0 {
		return nil
	}
	return *s.more.Value().(*[]float64)
}

func sumStates(states unsafe.Pointer, count int) []*sumState {
	return unsafe.Slice((**sumState)(states), count)
}

//export winnowSumSize
func winnowSumSize(_ unsafe.Pointer) C.uint64_t { return C.uint64_t(unsafe.Sizeof(sumState{})) }

//export winnowSumInit
func winnowSumInit(_, state unsafe.Pointer) { *(*sumState)(state) = sumState{} }

//export winnowSumUpdate
func winnowSumUpdate(_, input, states unsafe.Pointer) {
	chunk := Chunk{Columns: make([]Vector, 1)}
	chunk.load(capi.DataChunk{Ptr: input})
	terms := values[float64](&chunk.Columns[0])
	for row, state := range sumStates(states, chunk.Rows) {
		if !chunk.Columns[0].IsNull(row) {
			state.add(terms[row])
		}
	}
}

//export winnowSumCombine
func winnowSumCombine(_, sources, targets unsafe.Pointer, count C.uint64_t) {
	into := sumStates(targets, int(count))
	for i, source := range sumStates(sources, int(count)) {
		if source.hasValue {
			into[i].add(source.Total)
			into[i].add(source.Lost)
		}
		for _, leftover := range source.leftovers() {
			into[i].add(leftover)
		}
	}
}

//export winnowSumFinalize
func winnowSumFinalize(_, states, result unsafe.Pointer, count, offset C.uint64_t) {
	vector := capi.Vector{Ptr: result}
	sums := unsafe.Slice((*float64)(capi.VectorGetData(vector)), offset+count)[offset:]
	for i, state := range sumStates(states, int(count)) {
		if sums[i] = state.Round(state.leftovers()); !state.hasValue {
			capi.VectorEnsureValidityWritable(vector)
			capi.ValiditySetRowInvalid(capi.VectorGetValidity(vector), capi.IdxT(int(offset)+i))
		}
	}
}

//export winnowSumDestroy
func winnowSumDestroy(states unsafe.Pointer, count C.uint64_t) {
	for _, state := range sumStates(states, int(count)) {
		if state.more != 0 {
			state.more.Delete()
			state.more = 0
		}
	}
}

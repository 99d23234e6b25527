#include "textflag.h"

// func PrefetchAt(base unsafe.Pointer, itemSize uintptr, indexes []uint32)
TEXT ·PrefetchAt(SB), NOSPLIT, $0-40
	MOVQ  base+0(FP), AX
	MOVQ  itemSize+8(FP), BX
	MOVQ  indexes_base+16(FP), SI
	MOVQ  indexes_len+24(FP), CX
	TESTQ CX, CX
	JZ    done

item:
	MOVL       (SI), DX
	IMULQ      BX, DX
	PREFETCHT0 (AX)(DX*1)
	ADDQ       $4, SI
	DECQ       CX
	JNZ        item

done:
	RET

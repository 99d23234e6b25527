#include "textflag.h"

// func Lines(addresses []uintptr)
TEXT ·Lines(SB), NOSPLIT, $0-24
	MOVQ  addresses_base+0(FP), SI
	MOVQ  addresses_len+8(FP), CX
	TESTQ CX, CX
	JZ    done

next:
	MOVQ       (SI), AX
	PREFETCHT0 (AX)
	ADDQ       $8, SI
	DECQ       CX
	JNZ        next

done:
	RET

// func Bytes(data []byte, limit int)
TEXT ·Bytes(SB), NOSPLIT, $0-32
	MOVQ    data_base+0(FP), AX
	MOVQ    data_len+8(FP), BX
	MOVQ    limit+24(FP), CX
	CMPQ    CX, BX
	CMOVQLT CX, BX
	TESTQ   BX, BX
	JZ      done
	ADDQ    AX, BX
	ANDQ    $-64, AX

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, BX
	JCS        line

done:
	RET

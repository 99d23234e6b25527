//go:build !race

#include "go_asm.h"
#include "textflag.h"

// ASK prefetches the home of the key at an offset from SI.
#define ASK(offset) \
	MOVL       (offset+dealtKey_home)(SI), AX; \
	SHLQ       $6, AX;                         \
	PREFETCHT0 (R8)(AX*1)

// func probeAVX2(l *lookup, lines *dealtLine, places *uint32, rows int) (misses int)
//
// A key and a slot are each four words: two of low, high, and the home or the place. The processor reads a slot all at once.
TEXT ·probeAVX2(SB), NOSPLIT, $0-40
	MOVQ     l+0(FP), DI
	MOVQ     lines+8(FP), R8
	MOVQ     places+16(FP), R9
	MOVQ     rows+24(FP), R10
	LEAQ     ·ignoredWords(SB), R11
	LEAQ     ·noSlot(SB), R12
	VPCMPEQD Y3, Y3, Y3
	LEAQ     lookup_keys(DI), SI
	MOVQ     $const_rowsAhead, CX

begin:
	ASK(0)
	ADDQ $dealtKey__size, SI
	DECQ CX
	JNZ  begin
	LEAQ lookup_keys(DI), SI
	XORQ R13, R13 // the misses

row:
	ASK(const_rowsAhead*dealtKey__size)
	MOVL           dealtKey_home(SI), BX
	SHLQ           $6, BX
	ADDQ           R8, BX
	MOVL           dealtKey_high(SI), AX
	SHRL           $30, AX
	VPBROADCASTQ   (R11)(AX*8), Y4
	VBROADCASTI128 (SI), Y0
	VPCMPEQD       (BX), Y0, Y1
	VPCMPEQD       32(BX), Y0, Y2
	VPACKSSDW      Y2, Y1, Y1
	VPERMQ         $0xD8, Y1, Y1 // 16 bits for each word of the line
	VPOR           Y4, Y1, Y1
	VPCMPEQQ       Y3, Y1, Y1
	VMOVMSKPD      Y1, AX        // a bit for each slot
	TZCNTL         AX, AX        // sets the carry for a miss
	LEAQ           (AX)(AX*1), AX
	LEAQ           (BX)(AX*8), DX
	CMOVQCS        R12, DX
	MOVW           CX, lookup_missed(DI)(R13*2)
	ADCQ           $0, R13
	MOVL           (dealtSlot_rest+4)(DX), AX
	MOVL           AX, (R9)(CX*4)
	MOVQ           dealtSlot_low(DX), AX
	MOVQ           AX, lookup_lows(DI)(CX*8)
	ADDQ           $dealtKey__size, SI
	INCQ           CX
	CMPQ           CX, R10
	JLT            row
	MOVQ           R13, misses+32(FP)
	VZEROUPPER
	RET

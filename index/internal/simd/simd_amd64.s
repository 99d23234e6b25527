#include "go_asm.h"
#include "textflag.h"

// The last place of each sixteenth of a block.
DATA pivots<>+0(SB)/8, $0x0000001f0000000f
DATA pivots<>+8(SB)/8, $0x0000003f0000002f
DATA pivots<>+16(SB)/8, $0x0000005f0000004f
DATA pivots<>+24(SB)/8, $0x0000007f0000006f
GLOBL pivots<>(SB), RODATA|NOPTR, $32

#define BROADCAST(r, x, y) VMOVD r, x; VPBROADCASTD x, y

// MASK puts the low CX bits in every lane of y. It uses AX.
#define MASK(x, y) MOVL $1, AX; SHLQ CX, AX; DECL AX; BROADCAST(AX, x, y)

// START_UNPACKING takes a spread in AX and a width in CX. It sets DX, Y8 to Y10 and Y13.
#define START_UNPACKING \
	VMOVDQU  spread_bytes(AX), Y8;  \
	VMOVDQU  spread_shifts(AX), Y9; \
	MASK(X10, Y10);                 \
	VPCMPEQD Y13, Y13, Y13;         \
	MOVQ     CX, DX;                \
	SHRQ     $1, DX

// UNPACK puts the eight values at SI, plus one each, in Y0.
#define UNPACK \
	VMOVDQU     (SI), X0;               \
	VINSERTI128 $1, (SI)(DX*1), Y0, Y0; \
	VPSHUFB     Y8, Y0, Y0;             \
	VPSRLVD     Y9, Y0, Y0;             \
	VPAND       Y10, Y0, Y0;            \
	VPSUBD      Y13, Y0, Y0

TEXT ·unpackCountsAVX2(SB), NOSPLIT, $0-40
	MOVQ dst+0(FP), DI
	MOVQ groups+8(FP), BX
	MOVQ packed+16(FP), SI
	MOVQ width+24(FP), CX
	MOVQ s+32(FP), AX
	START_UNPACKING

group:
	UNPACK
	VMOVDQU Y0, (DI)
	ADDQ    CX, SI
	ADDQ    $32, DI
	DECQ    BX
	JNZ     group
	VZEROUPPER
	RET

TEXT ·unpackSumsAVX2(SB), NOSPLIT, $0-44
	MOVQ dst+0(FP), DI
	MOVQ groups+8(FP), BX
	MOVQ packed+16(FP), SI
	MOVQ width+24(FP), CX
	MOVQ s+32(FP), AX
	START_UNPACKING
	MOVL previous+40(FP), AX
	BROADCAST(AX, X11, Y11)
	MOVL $7, AX
	BROADCAST(AX, X12, Y12)

group:
	UNPACK

	// Running sums within each half, then the lower half's total added to the upper.
	VPSLLDQ    $4, Y0, Y1
	VPADDD     Y1, Y0, Y0
	VPSLLDQ    $8, Y0, Y1
	VPADDD     Y1, Y0, Y0
	VPSHUFD    $0xff, Y0, Y1
	VPERM2I128 $0x08, Y1, Y1, Y1
	VPADDD     Y1, Y0, Y0

	// The carry grows by one addition a group, so groups overlap in the processor.
	VPERMD  Y0, Y12, Y1
	VPADDD  Y11, Y0, Y0
	VPADDD  Y1, Y11, Y11
	VMOVDQU Y0, (DI)
	ADDQ    CX, SI
	ADDQ    $32, DI
	DECQ    BX
	JNZ     group
	VZEROUPPER
	RET

TEXT ·gatherAVX2(SB), NOSPLIT, $0-48
	MOVQ dst+0(FP), DI
	MOVQ at+8(FP), SI
	MOVQ groups+16(FP), BX
	MOVQ packed+24(FP), DX
	MOVL lastOffset+32(FP), AX
	BROADCAST(AX, X8, Y8)
	MOVL width+36(FP), CX
	BROADCAST(CX, X9, Y9)
	MASK(X10, Y10)
	MOVL base+40(FP), AX
	BROADCAST(AX, X11, Y11)
	MOVL step+44(FP), AX
	BROADCAST(AX, X12, Y12)
	MOVL $7, AX
	BROADCAST(AX, X13, Y13)

group:
	VPMULLD    (SI), Y9, Y0
	VPSRLD     $3, Y0, Y1
	VPMINUD    Y8, Y1, Y1
	VPAND      Y13, Y0, Y0
	VPCMPEQD   Y2, Y2, Y2
	VPXOR      Y3, Y3, Y3
	VPGATHERDD Y2, (DX)(Y1*1), Y3
	VPSRLVD    Y0, Y3, Y3
	VPAND      Y10, Y3, Y3
	VPMULLD    Y12, Y3, Y3
	VPADDD     Y11, Y3, Y3
	VMOVDQU    Y3, (DI)
	ADDQ       $32, SI
	ADDQ       $32, DI
	DECQ       BX
	JNZ        group
	VZEROUPPER
	RET

// A value of up to 32 bits lies in two words. Shifts by 32 give 0.
TEXT ·keepAVX2(SB), NOSPLIT, $0-48
	MOVQ indexes+0(FP), SI
	MOVQ groups+8(FP), BX
	MOVQ packed+16(FP), DX
	MOVL lastOffset+24(FP), AX
	BROADCAST(AX, X8, Y8)
	MOVL width+28(FP), CX
	BROADCAST(CX, X9, Y9)
	MASK(X10, Y10)
	MOVL least+32(FP), AX
	BROADCAST(AX, X11, Y11)
	MOVL span+36(FP), AX
	BROADCAST(AX, X12, Y12)
	MOVL $7, AX
	BROADCAST(AX, X13, Y13)
	MOVL $32, AX
	BROADCAST(AX, X14, Y14)
	LEAQ ·compactions(SB), R8
	MOVQ SI, DI
	XORL R9, R9

group:
	VMOVDQU    (SI), Y5
	VPMULLD    Y5, Y9, Y0
	VPSRLD     $3, Y0, Y1
	VPMINUD    Y8, Y1, Y1
	VPAND      Y13, Y0, Y0
	VPCMPEQD   Y2, Y2, Y2
	VPXOR      Y3, Y3, Y3
	VPGATHERDD Y2, (DX)(Y1*1), Y3
	VPSRLVD    Y0, Y3, Y3
	CMPL       CX, $const_maxWidth
	JLS        compare
	VPCMPEQD   Y2, Y2, Y2
	VPXOR      Y4, Y4, Y4
	VPGATHERDD Y2, 4(DX)(Y1*1), Y4
	VPSUBD     Y0, Y14, Y0
	VPSLLVD    Y0, Y4, Y4
	VPOR       Y4, Y3, Y3

compare:
	VPAND     Y10, Y3, Y3
	VPSUBD    Y11, Y3, Y3
	VPMINUD   Y12, Y3, Y4
	VPCMPEQD  Y4, Y3, Y3
	VMOVMSKPS Y3, AX
	VPMOVZXBD (R8)(AX*8), Y3
	VPERMD    Y5, Y3, Y5
	VMOVDQU   Y5, (DI)(R9*4)
	POPCNTL   AX, AX
	ADDQ      AX, R9
	ADDQ      $32, SI
	DECQ      BX
	JNZ       group
	MOVQ      R9, ret+40(FP)
	VZEROUPPER
	RET

// One comparison with the pivots finds the sixteen values that may hold a target, and two more its place.
TEXT ·locateAVX2(SB), NOSPLIT, $0-72
	MOVQ       block+0(FP), DI
	MOVQ       count+8(FP), R8
	MOVQ       targets+16(FP), SI
	MOVQ       from+24(FP), CX
	MOVQ       end+32(FP), R9
	MOVQ       which+40(FP), R10
	MOVQ       places+48(FP), R11
	MOVL       -4(DI)(R8*4), R12
	LEAQ       -1(R8), AX
	BROADCAST(AX, X1, Y1)
	VPMINUD    pivots<>(SB), Y1, Y1
	VPCMPEQD   Y2, Y2, Y2
	VPXOR      Y8, Y8, Y8
	VPGATHERDD Y2, (DI)(Y1*4), Y8
	XORL       R13, R13

target:
	CMPL         (SI)(CX*4), R12
	JHI          done
	VPBROADCASTD (SI)(CX*4), Y0
	VPCMPGTD     Y8, Y0, Y1
	VMOVMSKPS    Y1, AX
	POPCNTL      AX, AX
	ANDL         $7, AX
	SHLL         $4, AX
	VPCMPEQD     (DI)(AX*4), Y0, Y1
	VPCMPEQD     32(DI)(AX*4), Y0, Y2
	VMOVMSKPS    Y1, BX
	VMOVMSKPS    Y2, DX
	SHLL         $8, DX
	ORL          DX, BX
	TZCNTL       BX, BX
	CMOVLCS      R8, BX // No equal value: a place past the count.
	ADDL         BX, AX
	MOVL         CX, (R10)(R13*4)
	MOVL         AX, (R11)(R13*4)
	CMPL         AX, R8
	ADCQ         $0, R13
	INCQ         CX
	CMPQ         CX, R9
	JLT          target

done:
	MOVQ CX, next+56(FP)
	MOVQ R13, found+64(FP)
	VZEROUPPER
	RET

TEXT ·scoreAVX2(SB), NOSPLIT, $0-32
	MOVQ         c+0(FP), AX
	MOVQ         lengths+8(FP), DI
	MOVQ         frequencies+16(FP), SI
	MOVQ         groups+24(FP), BX
	VBROADCASTSS Curve_Weight(AX), Y8
	VBROADCASTSS Curve_Base(AX), Y9
	VBROADCASTSS Curve_Slope(AX), Y10
	VPCMPEQD     Y11, Y11, Y11

group:
	VCVTDQ2PS  (SI), Y0
	VCVTDQ2PS  (DI), Y1
	VMULPS     Y10, Y1, Y1
	VADDPS     Y9, Y0, Y2
	VADDPS     Y1, Y2, Y2
	VMULPS     Y8, Y0, Y0
	VDIVPS     Y2, Y0, Y0
	VCVTTPS2DQ Y0, Y0
	VPSUBD     Y11, Y0, Y0
	VMOVDQU    Y0, (DI)
	ADDQ       $32, SI
	ADDQ       $32, DI
	DECQ       BX
	JNZ        group
	VZEROUPPER
	RET

// FOLD adds the upper half of sixteen sums to the lower until one is left, in x. It uses X4.
#define FOLD(x, y, upper) \
	VADDPS       upper, y, y; \
	VEXTRACTF128 $1, y, X4;   \
	VADDPS       X4, x, x;    \
	VMOVHLPS     x, x, X4;    \
	VADDPS       X4, x, x;    \
	VMOVSHDUP    x, X4;       \
	VADDSS       X4, x, x

// Fused multiply-adds would round differently from the portable form, and memory is the limit anyway.
TEXT ·productsAVX2(SB), NOSPLIT, $0-40
	MOVQ   query+0(FP), DI
	MOVQ   stored+8(FP), SI
	MOVQ   groups+16(FP), BX
	MOVQ   ahead+24(FP), AX
	VXORPS Y0, Y0, Y0
	VXORPS Y1, Y1, Y1
	VXORPS Y2, Y2, Y2
	VXORPS Y3, Y3, Y3

group:
	PREFETCHT0 (SI)(AX*1)
	VMOVUPS    (SI), Y4
	VMOVUPS    32(SI), Y5
	VMULPS     (DI), Y4, Y6
	VMULPS     32(DI), Y5, Y7
	VMULPS     Y4, Y4, Y4
	VMULPS     Y5, Y5, Y5
	VADDPS     Y6, Y0, Y0
	VADDPS     Y7, Y1, Y1
	VADDPS     Y4, Y2, Y2
	VADDPS     Y5, Y3, Y3
	ADDQ       $64, SI
	ADDQ       $64, DI
	DECQ       BX
	JNZ        group
	FOLD(X0, Y0, Y1)
	FOLD(X2, Y2, Y3)
	VZEROUPPER
	MOVSS      X0, dot+32(FP)
	MOVSS      X2, square+36(FP)
	RET

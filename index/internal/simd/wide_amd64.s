#include "go_asm.h"
#include "textflag.h"

// The numbers of the lanes, a byte each.
DATA laneNumbers<>+0(SB)/8, $0x0706050403020100
DATA laneNumbers<>+8(SB)/8, $0x0f0e0d0c0b0a0908
GLOBL laneNumbers<>(SB), RODATA|NOPTR, $16

#define CONSTANT(value, z) MOVL $value, AX; VPBROADCASTD AX, z

// ADD_EARLIER adds to each lane of Z0 the one so many before it. Z14 is zero.
#define ADD_EARLIER(lanes) VALIGND $(16-lanes), Z14, Z0, Z1; VPADDD Z1, Z0, Z0

TEXT ·unpackSumsAVX512(SB), NOSPLIT, $0-44
	MOVQ         dst+0(FP), DI
	MOVQ         groups+8(FP), BX
	MOVQ         packed+16(FP), SI
	MOVQ         width+24(FP), CX
	MOVQ         s+32(FP), AX
	VMOVDQU32    wideSpread_bytes(AX), Z8
	VMOVDQU32    wideSpread_shifts(AX), Z9
	MOVL         $-1, AX
	BZHIL        CX, AX, AX
	VPBROADCASTD AX, Z10
	MOVL         previous+40(FP), AX
	VPBROADCASTD AX, Z11
	CONSTANT(15, Z12)
	CONSTANT(1, Z13)
	VPXORD       Z14, Z14, Z14

group:
	VPERMB    (SI), Z8, Z0
	VPSRLVD   Z9, Z0, Z0
	VPANDD    Z10, Z0, Z0
	VPADDD    Z13, Z0, Z0
	ADD_EARLIER(1)
	ADD_EARLIER(2)
	ADD_EARLIER(4)
	ADD_EARLIER(8)
	VPERMD    Z0, Z12, Z1
	VPADDD    Z11, Z0, Z0
	VPADDD    Z1, Z11, Z11
	VMOVDQU32 Z0, (DI)
	LEAQ      (SI)(CX*2), SI
	ADDQ      $64, DI
	DECQ      BX
	JNZ       group
	VZEROUPPER
	RET

// LOAD_SIXTEEN puts the block's values from the places in Z9 in z, with all ones past the count in Z10, and moves Z9 on.
#define LOAD_SIXTEEN(offset, z) \
	VPCMPUD   $1, Z10, Z9, K1; \
	VMOVDQA32 Z11, z;          \
	VMOVDQU32 offset(DI), K1, z; \
	VPADDD    Z24, Z9, Z9

// DEAL puts the even lanes of two registers in the first, and the odd ones in the second.
#define DEAL(first, second) \
	VMOVDQA32 first, Z9;          \
	VPERMT2D  second, Z12, first; \
	VPERMT2D  Z9, Z13, second

// STEP moves each quad in Z17 on by a distance if the quad just before that ends below its target, in Z16.
#define STEP(distance) \
	VPADDD   distance, Z17, Z18; \
	VPADDD   Z11, Z18, Z19;      \
	VPERMI2D Z7, Z3, Z19;        \
	VPCMPUD  $1, Z16, Z19, K2;   \
	VMOVDQA32 Z18, K2, Z17

// MEMBER compares the targets with one value of their quads. It counts the lower ones in Z18, and adds the equal ones to K3.
#define MEMBER(low, high) \
	VMOVDQA32 Z17, Z19;         \
	VPERMI2D  high, low, Z19;   \
	VPCMPUD   $1, Z16, Z19, K2; \
	VPSUBD    Z11, Z18, K2, Z18; \
	VPCMPEQD  Z16, Z19, K1, K4; \
	KORW      K4, K3, K3

// Sixteen targets take a binary search at once. The block is held as 32 quads of four values: Z0 and Z4 have
// the first value of each, Z1 and Z5 the second, Z2 and Z6 the third, and Z3 and Z7 the last.
TEXT ·locateAVX512(SB), NOSPLIT, $0-72
	MOVQ         block+0(FP), DI
	MOVQ         count+8(FP), R8
	MOVQ         targets+16(FP), SI
	MOVQ         from+24(FP), CX
	MOVQ         end+32(FP), R9
	MOVQ         which+40(FP), R10
	MOVQ         places+48(FP), R11
	VPMOVZXBD    laneNumbers<>(SB), Z8
	VPBROADCASTD R8, Z10
	CONSTANT(-1, Z11)
	CONSTANT(1, Z20)
	CONSTANT(2, Z21)
	CONSTANT(4, Z22)
	CONSTANT(8, Z23)
	CONSTANT(16, Z24)
	VMOVDQA32    Z8, Z9
	LOAD_SIXTEEN(0, Z0)
	LOAD_SIXTEEN(64, Z1)
	LOAD_SIXTEEN(128, Z2)
	LOAD_SIXTEEN(192, Z3)
	LOAD_SIXTEEN(256, Z4)
	LOAD_SIXTEEN(320, Z5)
	LOAD_SIXTEEN(384, Z6)
	LOAD_SIXTEEN(448, Z7)
	VPADDD       Z8, Z8, Z12
	VPADDD       Z20, Z12, Z13
	VPXORD       Z24, Z13, Z13            // DEAL names the second register first.
	DEAL(Z0, Z1)
	DEAL(Z2, Z3)
	DEAL(Z4, Z5)
	DEAL(Z6, Z7)
	DEAL(Z0, Z2)
	DEAL(Z1, Z3)
	DEAL(Z4, Z6)
	DEAL(Z5, Z7)
	VPBROADCASTD -4(DI)(R8*4), Z10
	XORL         R13, R13

sixteen:
	// K1 has the targets that there are, up to the block's last value.
	MOVQ        R9, DX
	SUBQ        CX, DX
	MOVL        $16, AX
	CMPQ        DX, AX
	CMOVQGT     AX, DX
	MOVL        $-1, AX
	BZHIL       DX, AX, AX
	KMOVW       AX, K1
	VMOVDQU32.Z (SI)(CX*4), K1, Z16
	VPCMPUD     $2, Z10, Z16, K1, K1

	VPXORD Z17, Z17, Z17
	STEP(Z24)
	STEP(Z23)
	STEP(Z22)
	STEP(Z21)
	STEP(Z20)
	VPSLLD $2, Z17, Z18
	KXORW  K3, K3, K3
	MEMBER(Z0, Z4)
	MEMBER(Z1, Z5)
	MEMBER(Z2, Z6)
	MEMBER(Z3, Z7)

	// Damage can leave a block out of order, but must give no place past its count.
	VPBROADCASTD R8, Z19
	VPCMPUD      $1, Z19, Z18, K3, K3

	VPBROADCASTD  CX, Z19
	VPADDD        Z8, Z19, Z19
	VPCOMPRESSD.Z Z19, K3, Z19
	VPCOMPRESSD.Z Z18, K3, Z18
	VMOVDQU32     Z19, K1, (R10)(R13*4)
	VMOVDQU32     Z18, K1, (R11)(R13*4)
	KMOVW         K3, AX
	POPCNTL       AX, AX
	ADDQ          AX, R13
	KMOVW         K1, AX
	CMPL          AX, $0xffff
	JNE           done
	ADDQ          $16, CX
	JMP           sixteen

done:
	POPCNTL AX, AX
	ADDQ    AX, CX
	MOVQ    CX, next+56(FP)
	MOVQ    R13, found+64(FP)
	VZEROUPPER
	RET

// Each step copies the values of x that are below the next of y, and then that one if it is due.
TEXT ·mergeAVX512(SB), NOSPLIT, $0-64
	MOVQ dst+0(FP), DI
	MOVQ x+8(FP), SI
	MOVQ lastX+16(FP), R8
	MOVQ y+24(FP), R9
	MOVQ endY+32(FP), R10
	XORL BX, BX
	XORL CX, CX
	XORL DX, DX

step:
	VMOVDQU32    (SI)(BX*4), Z0
	VPBROADCASTD (R9)(CX*4), Z1
	VMOVDQU32    Z0, (DI)(DX*4)
	VPCMPUD      $1, Z1, Z0, K1
	VPCMPUD      $2, Z1, Z0, K2
	KMOVW        K1, AX
	KMOVW        K2, R11
	POPCNTL      AX, AX
	POPCNTL      R11, R11
	ADDQ         R11, BX
	ADDQ         AX, DX
	CMPL         AX, $16
	JEQ          moved
	VMOVD        X1, (DI)(DX*4)
	INCQ         DX
	INCQ         CX
	CMPQ         CX, R10
	JEQ          done

moved:
	CMPQ BX, R8
	JLE  step

done:
	MOVQ BX, i+40(FP)
	MOVQ CX, j+48(FP)
	MOVQ DX, n+56(FP)
	VZEROUPPER
	RET

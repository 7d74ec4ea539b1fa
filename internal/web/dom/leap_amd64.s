//go:build !purego

#include "textflag.h"

// HALF puts into mask a bit for each of 32 bytes at an offset: whether it is a "<" whose
// next two bytes share a group in the filter. Y12 and Y13 have the groups of a first byte,
// between which its fifth bit chooses, and Y14 those of a second byte.
#define HALF(offset, mask) \
	VMOVDQU   (offset+1)(SI)(AX*1), Y0 \
	VPSLLW    $3, Y0, Y1               \
	VPSHUFB   Y0, Y12, Y2              \
	VPSHUFB   Y0, Y13, Y3              \
	VPBLENDVB Y1, Y3, Y2, Y2           \
	VMOVDQU   (offset+2)(SI)(AX*1), Y0 \
	VPSHUFB   Y0, Y14, Y3              \
	VPAND     Y3, Y2, Y2               \
	VPCMPEQB  Y10, Y2, Y2              \
	VPCMPEQB  offset(SI)(AX*1), Y11, Y0 \
	VPANDN    Y0, Y2, Y0               \
	VPMOVMSKB Y0, mask

// func nextBlockAVX2(b []byte, i int, filter *pairFilter) (block int, found uint64)
TEXT ·nextBlockAVX2(SB), NOSPLIT, $0-56
	MOVQ           b_base+0(FP), SI
	MOVQ           b_len+8(FP), DI
	MOVQ           i+24(FP), AX
	MOVQ           filter+32(FP), BX
	VBROADCASTI128 (BX), Y12
	VBROADCASTI128 16(BX), Y13
	VBROADCASTI128 32(BX), Y14
	MOVL           $'<', CX
	VMOVD          CX, X11
	VPBROADCASTB   X11, Y11
	VPXOR          Y10, Y10, Y10
	XORL           CX, CX
	SUBQ           $66, DI

loop:
	CMPQ AX, DI
	JGT  done
	HALF(0, CX)
	HALF(32, DX)
	SHLQ $32, DX
	ORQ  DX, CX
	JNZ  done
	ADDQ $64, AX
	JMP  loop

done:
	VZEROUPPER
	MOVQ AX, block+40(FP)
	MOVQ CX, found+48(FP)
	RET

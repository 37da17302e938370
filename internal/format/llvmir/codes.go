package llvmir

// The numbers in this file are those of LLVM's bitcode format, which never
// reuses one.

// Block IDs.
const (
	blockModule         = 8
	blockAttrLists      = 9
	blockAttrGroups     = 10
	blockConstants      = 11
	blockFunction       = 12
	blockIdentification = 13
	blockValueNames     = 14
	blockMetadata       = 15
	blockAttachments    = 16
	blockTypes          = 17
	blockBundleTags     = 21
	blockMetadataKinds  = 22
	blockStrtab         = 23
	blockSyncScopes     = 26
)

// Records of the identification, string table, value name and attribute blocks.
const (
	identProducer = 1
	identEpoch    = 2
	strtabBlob    = 1
	nameOfValue   = 1
	nameOfFunc    = 3
	attrList      = 2
	attrGroup     = 3
)

// Records of the module block.
const (
	moduleVersion  = 1
	moduleTriple   = 2
	moduleLayout   = 3
	moduleAsm      = 4
	moduleSection  = 5
	moduleVariable = 7
	moduleFunction = 8
	moduleAliasOld = 9
	moduleAlias    = 14
	moduleIFunc    = 18
	moduleSource   = 16
)

// Fields of a variable's record, after its name.
const (
	varType        = 0
	varFlags       = 1 // constant | explicit type << 1 | address space << 2
	varInit        = 2
	varLinkage     = 3
	varAlign       = 4
	varSection     = 5
	varVisibility  = 6
	varThreadLocal = 7
	varUnnamedAddr = 8
	varExternInit  = 9
	varComdat      = 11
	varFields      = 12 // later fields mean nothing on a GPU
)

const varExplicitType = 2

// Fields of a function's record, after its name.
const (
	funcType        = 0
	funcCallingConv = 1
	funcIsProto     = 2
	funcLinkage     = 3
	funcAttrs       = 4
	funcSection     = 6
	funcVisibility  = 7
	funcGC          = 8
	funcUnnamedAddr = 9
	funcFields      = 10 // later fields mean nothing on a GPU
)

// Fields of an alias's record, after its name.
const (
	aliasType    = 0
	aliasSpace   = 1
	aliasTarget  = 2
	aliasLinkage = 3
)

// Calling conventions. PTX has one for kernels and one for all else.
const (
	callingConvKernel       = 71
	callingConvOpenCLKernel = 76
)

// Records of the type block.
const (
	typeCount       = 1
	typeVoid        = 2
	typeFloat       = 3
	typeDouble      = 4
	typeLabel       = 5
	typeOpaque      = 6
	typeInteger     = 7
	typeTypedPtr    = 8
	typeHalf        = 10
	typeArray       = 11
	typeVector      = 12
	typeFP80        = 13
	typeFP128       = 14
	typePairedFP128 = 15
	typeMetadata    = 16
	typeStruct      = 18
	typeStructName  = 19
	typeNamedStruct = 20
	typeFunction    = 21
	typeBFloat      = 23
	typePointer     = 25
	typeOfTarget    = 26
	typeByte        = 27
)

// Records of a constants block.
const (
	constSetType      = 1
	constNull         = 2
	constUndef        = 3
	constInteger      = 4
	constWideInteger  = 5
	constFloat        = 6
	constAggregate    = 7
	constString       = 8
	constCString      = 9
	constBinary       = 10
	constCast         = 11
	constGEPOld       = 12
	constSelect       = 13
	constExtractElt   = 14
	constInsertElt    = 15
	constShuffle      = 16
	constCompare      = 17
	constAsm1         = 18
	constShuffleEx    = 19
	constInboundsGEP  = 20
	constData         = 22
	constAsm2         = 23
	constInrangeOld   = 24
	constUnary        = 25
	constPoison       = 26
	constLocalEquiv   = 27
	constAsm3         = 28
	constNoCFI        = 29
	constAsm          = 30
	constInrangeGEP   = 31
	constGEPWithFlags = 32
	constByte         = 35
	constWideByte     = 36
)

// Records of a metadata block. All others are debug information.
const (
	mdString       = 1
	mdValue        = 2
	mdNode         = 3
	mdName         = 4
	mdDistinctNode = 5
	mdKind         = 6
	mdNamedNode    = 10
	mdAttachment   = 11
	mdCompileUnit  = 20
	mdExpression   = 29
	mdStrings      = 35
	mdGlobalAttach = 36
	mdIndexOffset  = 38
	mdIndex        = 39
)

// Records of a function block.
const (
	instDeclareBlocks = 1
	instBinary        = 2
	instCast          = 3
	instExtractElt    = 6
	instInsertElt     = 7
	instShuffle       = 8
	instReturn        = 10
	instBranch        = 11
	instSwitch        = 12
	instInvoke        = 13
	instUnreachable   = 15
	instPhi           = 16
	instAlloca        = 19
	instLoad          = 20
	instVAArg         = 23
	instExtractValue  = 26
	instInsertValue   = 27
	instCompare       = 28
	instSelect        = 29
	instIndirectBr    = 31
	instLocationAgain = 33
	instCall          = 34
	instLocation      = 35
	instFence         = 36
	instRMWOld        = 38
	instResume        = 39
	instLoadAtomic    = 41
	instGEP           = 43
	instStore         = 44
	instStoreAtomic   = 45
	instCmpXchg       = 46
	instLandingPad    = 47
	instBundle        = 55
	instUnary         = 56
	instCallBr        = 57
	instFreeze        = 58
	instRMW           = 59
	instDebugFirst    = 61
	instDebugSimple   = 64
	instDebugLabel    = 65
	instDebugLast     = 66
)

// Operators of binary instructions and constants.
const (
	binaryAdd = 0
	binarySub = 1
)

// The second field of a call holds these, among others.
const (
	callIsTail       = 1
	callConvention   = 0x3ff << 1
	callExplicitType = 1 << 15
	callHasFlags     = 1 << 17
)

const bundleMetadata = 0x80000000

// kindDebug is the kind of attachment that gives a function its debug information.
const kindDebug = 0

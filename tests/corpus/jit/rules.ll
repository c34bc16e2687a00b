; Three functions without frame pointers, of which the innermost aborts.
declare void @abort()

define i32 @_ZN5rules5checkEi(i32 %n) noinline uwtable {
  call void @abort()
  ret i32 %n
}

define i32 @apply(i32 %n) noinline uwtable {
  %checked = call i32 @_ZN5rules5checkEi(i32 %n)
  %sum = add i32 %checked, 1
  ret i32 %sum
}

define i32 @main() uwtable {
  %applied = call i32 @apply(i32 1)
  %sum = add i32 %applied, 1
  ret i32 %sum
}

; lli registers an object with debuggers only if it has debug information.
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug, retainedTypes: !{!3})
!1 = !DIFile(filename: "rules.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)

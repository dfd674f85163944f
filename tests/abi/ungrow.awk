# SPDX-License-Identifier: MIT
# awk -f ungrow.awk OLD.abi NEW.abi: prints NEW without the members that were added at the end of
# the structs that may grow.  A suppression of abidiff's would hide their other changes too.
BEGIN { FS = "'" }

/<class-decl name='[^']*' size-in-bits=/ { name = $2; bits = $4; first = 1 }
/<\/class-decl>/ { name = "" }

NR == FNR {
	if (first && /<var-decl/) {
		if ($2 == "size" || name == "weir_tensor")
			old[name] = bits
		first = 0
	}
	next
}

name in old && /<class-decl/ && bits + 0 > old[name] + 0 {
	sub(/size-in-bits='[0-9]*'/, "size-in-bits='" old[name] "'")
}
name in old && /<data-member/ { added = $4 + 0 >= old[name] + 0 }
!added
/<\/data-member>/ { added = 0 }

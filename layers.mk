# The parts of the source, from the bottom up, and the programs that are made of them.
#
# A part is a folder with all that is below it, or one NAME.c and NAME.h; a file belongs to the part
# with the longest name that fits. Names are relative to agentuser/, or else to this directory.
# Each part becomes one archive. It may use the parts that it names, which must come before it, and
# all that they may use. tests/check-layers holds every include and every symbol against this, and
# refuses a circle of files.

#           name             the parts that it uses        libraries
$(call part,base,            ,                             $(call small,inih))
$(call part,format,          base)
$(call part,xattr-tools/tag, format)
$(call part,usher/protocol,  format)

$(call part,survey/disk,     base)
$(call part,settings/scrub,  base)
$(call part,guard,           survey/disk settings/scrub)
$(call part,policy,          format)
$(call part,settings,        settings/scrub)
$(call part,store,           policy guard,                 $(call small,uuid))
$(call part,survey,          store settings usher/protocol)
$(call part,history,         store xattr-tools/tag,        $(call small,xxhash))
$(call part,repository,      history survey)
$(call part,terminal,        usher/protocol)
$(call part,report,          repository terminal)
$(call part,client,          report)
$(call part,broker,          client)
$(call part,cli,             client)
$(call part,xattr-tools,     client)
$(call part,request,         client)
$(call part,shell,           client)

$(call part,root/ledger/rights, format)
$(call part,root/self,       root/ledger/rights xattr-tools/tag)
$(call part,root/ledger,     root/self)
$(call part,root/keeper,     root/ledger)
$(call part,root/grant,      root/keeper)
$(call part,root/mount,      root/grant)
$(call part,root/account,    root/mount,                   -lpam)
$(call part,root,            root/account)

$(call part,filter/forms,    format)
$(call part,filter,          filter/forms,                 -lseccomp)
$(call part,filter/load,     format)
$(call part,warden/access,   filter/forms filter/load xattr-tools/tag)
$(call part,warden/grant,    warden/access)
$(call part,warden/look,     warden/access)
$(call part,warden/record,   warden/grant warden/look guard)
$(call part,warden/guard,    warden/record)
$(call part,warden/trap,     warden/guard)
$(call part,warden,          warden/trap)
$(call part,gate,            filter/load xattr-tools/tag)
$(call part,usher,           filter/load usher/protocol)

$(call part,nss,             format)
$(call part,pam-module,      format,                       -lpam)

#              name               the part with its main.c, where it is installed, mode
$(call program,agentuser,         cli,         $(BINDIR),     755)
$(call program,agentuser-tag,     xattr-tools, $(BINDIR),     755)
$(call program,agentuser-request, request,     $(BINDIR),     755)
$(call program,agentuser-usher,   usher,       $(LIBEXECDIR), 755)
$(call program,agentuser-broker,  broker,      $(LIBEXECDIR), 755)
$(call program,agentuser-helper,  root,        $(LIBEXECDIR), 4755)
$(call program,agentuser-warden,  warden,      $(LIBEXECDIR), 755)
$(call program,agentuser-gate,    gate,        $(LIBEXECDIR), 755)
$(call program,agentuser-shell,   shell,       $(LIBEXECDIR), 755)

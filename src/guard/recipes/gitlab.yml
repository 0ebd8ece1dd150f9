trapline:
  # Choose an image that has what the project needs too.
  image: @IMAGE@
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - curl -LsSf -o /tmp/install.sh @REPOSITORY@/releases/download/v@VERSION@/trapline-installer.sh
    - TRAPLINE_UNMANAGED_INSTALL=/usr/local/bin sh /tmp/install.sh
    - git fetch --no-tags origin "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - cd "$PROJECT"
@STEPS@    # A maintainer approves a break that is meant with the label trapline-approved, and runs the pipeline again.
    - case ",$CI_MERGE_REQUEST_LABELS," in *,trapline-approved,*) APPROVAL=--approve-baseline ;; esac
    - trapline check --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" $APPROVAL --report "junit=$CI_PROJECT_DIR/trapline.xml"
  variables:
    PROJECT: @FOLDER@
  artifacts:
    when: always
    reports:
      junit: trapline.xml
